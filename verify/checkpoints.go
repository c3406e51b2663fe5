package verify

import (
	"math"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/chain"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A relation is what can be said of two states of a log.
type relation int

const (
	unjoined     relation = iota // there is no proof between their sizes
	inconsistent                 // they are of different histories, or the proof is wrong
	consistent                   // the smaller is a prefix of the larger
)

// relate compares two states directly, or through a proof between their sizes.
// A proof names no tenant, so of several between the same sizes one must fit.
func relate(a, b format.Checkpoint, proofs []format.Proof) (r relation) {
	if a.Size > b.Size {
		a, b = b, a
	}
	if a.Size == b.Size {
		proofs = []format.Proof{{From: a.Size, To: b.Size}}
	}
	for _, p := range proofs {
		if p.From != a.Size || p.To != b.Size {
			continue
		}
		if merkle.SHA256.VerifyConsistency(a.Size, b.Size, p.Hashes, a.Root, b.Root) == nil {
			return consistent
		}
		r = inconsistent
	}
	return r
}

// checkCover checks the checkpoint that a manifest carries, if it has one.
func (t *tenant) checkCover(s *checkedSegment) {
	if s.manifest.Cover == "" {
		return
	}
	report := func(reason, detail string, args ...any) {
		t.reportSegment(s.Span, s.ManifestFile(), reason, detail, args...)
	}
	cover, err := format.ParseNote(s.manifest.Cover)
	if err != nil {
		report(chain.CheckpointSigInvalid, "its checkpoint cannot be read: %v", err)
		return
	}
	signers, fault := t.config.CheckNote(cover)
	if fault.Reason != "" {
		report(fault.Reason, "%s", fault.Detail)
	}
	switch {
	case cover.Size < s.To:
		report(chain.CheckpointMissing, "its checkpoint covers only %d events", cover.Size)
	case s.root != nil && relate(format.Checkpoint{Size: s.To, Root: *s.root}, cover.Checkpoint, s.manifest.Proofs) != consistent:
		report(chain.LogInconsistent, "its checkpoint, of size %d, is not shown to be of these events", cover.Size)
	default:
		s.cover, s.coverSigners = cover, signers
	}
}

// checkOutside checks the auditor's checkpoints of this tenant, and the keys
// that the trust file requires. It returns the size of the largest of them that
// fits the evidence, and the largest size that the log is known to have reached.
func (t *tenant) checkOutside(last *checkedSegment) (held, known uint64) {
	met := t.config.MeetsRequirements(last.coverSigners)
	if last.cover != nil {
		known = last.cover.Size
	}
	for _, note := range t.checkpoints {
		if tenantOf(note) != t.folder.tenant {
			continue
		}
		signers, fault := t.config.CheckNote(note)
		if fault.Reason != "" {
			t.reportRange(0, fault.Reason, "your checkpoint: %s", fault.Detail)
			continue
		}
		known = max(known, note.Size)
		if t.join(note, last) {
			held = max(held, note.Size)
			met = met || note.Size >= last.To && t.config.MeetsRequirements(signers)
		}
	}
	if !met && last.cover != nil {
		t.reportRange(last.To, chain.RequirementUnmet, "no checkpoint of the whole range is signed by every key that the trust file requires")
	}
	return held, known
}

// join reports whether an outside checkpoint is of the same history as the
// evidence, and adds a finding if that is not shown.
func (t *tenant) join(note *format.Note, last *checkedSegment) bool {
	var states []format.Checkpoint
	proofs, end := t.proofs, last.To
	if root := t.roots[note.Size]; root != nil {
		states = append(states, format.Checkpoint{Size: note.Size, Root: *root})
	}
	if last.root != nil {
		states = append(states, format.Checkpoint{Size: last.To, Root: *last.root})
	}
	if last.cover != nil {
		states, end = append(states, last.cover.Checkpoint), last.cover.Size
	}
	if last.manifest != nil {
		proofs = slices.Concat(proofs, last.manifest.Proofs)
	}
	var relations []relation
	for _, state := range states {
		// A checkpoint within the range needs no proof, so none can fault it.
		if relations = append(relations, relate(state, note.Checkpoint, proofs)); state.Size == note.Size {
			relations = relations[len(relations)-1:]
			break
		}
	}
	switch {
	case slices.Contains(relations, inconsistent):
		t.reportRange(note.Size, chain.LogInconsistent,
			"your checkpoint of size %d is of another history than this evidence, or the proof that joins them is wrong", note.Size)
	case slices.Contains(relations, consistent):
		return true
	case t.period == nil && note.Size > end:
		t.reportRange(last.To+1, chain.TailTruncated,
			"your checkpoint shows that the log had %d events, and this evidence ends at %d", note.Size, last.To)
	default:
		t.reportRange(note.Size, chain.CheckpointUnjoined, "no proof joins your checkpoint of size %d to this evidence", note.Size)
	}
	return false
}

// checkAbsentTenants reports outside checkpoints of tenants that the evidence
// does not hold.
func (v *verifier) checkAbsentTenants(present map[string]Range) {
	for _, note := range v.checkpoints {
		tenant := tenantOf(note)
		if _, ok := present[tenant]; ok {
			continue
		}
		_, fault := chain.Config{Tenant: tenant, Trust: v.trust}.CheckNote(note)
		if fault.Reason == "" {
			fault = chain.Fault{Reason: chain.TailTruncated, Detail: "it is of a tenant that is not in this evidence"}
			if v.period != nil {
				fault.Reason = chain.CheckpointUnjoined
			}
		}
		v.findings.AddAfter(math.MaxUint64, chain.Finding{Reason: fault.Reason, Tenant: tenant, Detail: "your checkpoint: " + fault.Detail})
	}
}

func tenantOf(note *format.Note) string {
	_, tenant, _ := strings.Cut(note.Origin, "/")
	return tenant
}
