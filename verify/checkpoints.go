package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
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

// checkCarried checks a checkpoint that a manifest carries, and returns it if it covers
// the segment. One that is too small is reported as short.
func (t *tenant) checkCarried(s *checkedSegment, what, text, short string) (*format.Note, sequence.Signatures) {
	report := func(reason, detail string, args ...any) {
		t.reportSegment(s.Span, s.ManifestFile(), reason, detail, args...)
	}
	note, err := format.ParseNote(text)
	if err != nil {
		report(sequence.CheckpointSigInvalid, "%s cannot be read: %v", what, err)
		return nil, sequence.Signatures{}
	}
	signatures, fault := t.config.CheckNote(note)
	if fault.Reason != "" {
		report(fault.Reason, "%s", fault.Detail)
	}
	switch {
	case note.Size < s.To:
		report(short, "%s covers only %d events", what, note.Size)
	case s.root != nil && relate(format.Checkpoint{Size: s.To, Root: *s.root}, note.Checkpoint, s.manifest.Proofs) != consistent:
		report(sequence.LogInconsistent, "%s, of size %d, is not shown to be of these events", what, note.Size)
	default:
		return note, signatures
	}
	return nil, sequence.Signatures{}
}

// A logView is what some evidence shows of a tenant's log.
type logView struct {
	last uint64 // the evidence's last event
	// roots holds roots within an archive's range, by size.
	roots map[uint64]*format.Hash
	// ends holds the log at last, at the cover and at one event's anchors, as far as they are known.
	ends            []format.Checkpoint
	cover           *format.Note // nil if there is none, or it failed a check
	coverSignatures sequence.Signatures
	proofs          []format.Proof // that the evidence carries
	// reachesEnd is set for evidence that is taken to hold the newest events.
	reachesEnd bool
	reached    uint64 // the size of the checkpoint over a package's seal
}

// view returns what an archive shows, whose last segment this is.
func (t *tenant) view(last *checkedSegment) logView {
	view := logView{last: last.To, roots: t.roots, cover: last.cover, coverSignatures: last.coverSignatures, reachesEnd: t.period == nil && t.pack == nil}
	if last.root != nil {
		view.ends = append(view.ends, format.Checkpoint{Size: last.To, Root: *last.root})
	}
	if last.cover != nil {
		view.ends = append(view.ends, last.cover.Checkpoint)
	}
	if last.manifest != nil {
		view.proofs = last.manifest.Proofs
	}
	return view
}

// An outside is what the auditor's checkpoints show of a tenant.
type outside struct {
	held  uint64             // the size of the largest that fits the evidence
	known uint64             // the largest size that the log is known to have reached
	keys  []format.PublicKey // that signed one which fits, and covers the last event
}

// checkOutside checks the auditor's checkpoints of a tenant, and the signers that
// the trust file requires.
func (v *verifier) checkOutside(config sequence.Config, view logView) (o outside) {
	v.compared = append(v.compared, config.Tenant)
	unmet := config.Unmet(view.coverSignatures)
	if view.cover != nil {
		o.known = view.cover.Size
	}
	for _, note := range v.checkpoints {
		if note.Tenant() != config.Tenant {
			continue
		}
		signatures, fault := config.CheckNote(note)
		if fault.Reason != "" {
			v.reportf(config.Tenant, 0, fault.Reason, "your checkpoint: %s", fault.Detail)
			continue
		}
		o.known = max(o.known, note.Size)
		if v.forks(note) || !v.join(note, view) {
			continue
		}
		o.held = max(o.held, note.Size)
		if note.Size < view.last {
			continue
		}
		o.keys = append(o.keys, signatures.Keys...)
		if config.Unmet(signatures) == nil {
			unmet = nil
		}
	}
	if unmet != nil && view.cover != nil {
		v.reportf(config.Tenant, view.last, sequence.RequirementUnmet,
			"the checkpoint of size %d is not signed by %s, and no later one of yours has all that is required", view.cover.Size, strings.Join(unmet, ", "))
	}
	return o
}

// forks reports a signed checkpoint of the auditor's that contradicts an earlier one. That
// needs no evidence, which may be from before the fork and so fit both sides of it.
func (v *verifier) forks(note *format.Note) bool {
	for _, other := range v.checkpoints[:slices.Index(v.checkpoints, note)] {
		if other.Tenant() != note.Tenant() || other.Size != note.Size || other.Root == note.Root {
			continue
		}
		if _, fault := (sequence.Config{Tenant: note.Tenant(), Trust: v.trust}).CheckNote(other); fault.Reason == "" {
			v.reportf(note.Tenant(), note.Size, sequence.LogInconsistent, "two of your checkpoints have the size %d and different roots", note.Size)
			return true
		}
	}
	return false
}

// join reports whether an outside checkpoint is of the same history as the
// evidence, and adds a finding if that is not shown.
func (v *verifier) join(note *format.Note, view logView) bool {
	states, end := view.ends, view.last
	if root := view.roots[note.Size]; root != nil {
		states = []format.Checkpoint{{Size: note.Size, Root: *root}}
	}
	if view.cover != nil {
		end = view.cover.Size
	}
	var relations []relation
	for _, state := range states {
		// A checkpoint of a known size needs no proof, so none can fault it.
		if relations = append(relations, relate(state, note.Checkpoint, slices.Concat(v.proofs, view.proofs))); state.Size == note.Size {
			relations = relations[len(relations)-1:]
			break
		}
	}
	prove := fmt.Sprintf("`deedlog prove --tenant %s --from %d --to %d`", note.Tenant(), min(end, note.Size), max(end, note.Size))
	switch {
	case slices.Contains(relations, inconsistent):
		v.reportf(note.Tenant(), note.Size, sequence.LogInconsistent,
			"your checkpoint of size %d is of another history than this evidence, or the proof that joins them is wrong", note.Size)
	case slices.Contains(relations, consistent):
		return true
	case view.reachesEnd && note.Size > end:
		v.reportf(note.Tenant(), view.last+1, sequence.TailTruncated,
			"your checkpoint shows that the log had %d events, and this evidence ends at %d; if it is merely older, %s joins them", note.Size, view.last, prove)
	case len(states) == 0:
		v.reportf(note.Tenant(), note.Size, sequence.CheckpointUnjoined, "your checkpoint of size %d cannot be compared with damaged evidence", note.Size)
	default:
		v.reportf(note.Tenant(), note.Size, sequence.CheckpointUnjoined, "no proof joins your checkpoint of size %d to this evidence; %s makes one", note.Size, prove)
	}
	return false
}

// checkAbsentTenants reports outside checkpoints of tenants that the evidence
// does not hold.
func (v *verifier) checkAbsentTenants(evidence Evidence) {
	for _, note := range v.checkpoints {
		if slices.Contains(v.compared, note.Tenant()) {
			continue
		}
		_, fault := sequence.Config{Tenant: note.Tenant(), Trust: v.trust}.CheckNote(note)
		if fault.Reason == "" && v.forks(note) {
			continue
		} else if fault.Reason == "" {
			fault = sequence.Fault{Reason: sequence.TailTruncated, Detail: "it is of a tenant that is not in this evidence"}
			if v.period != nil || evidence != Archive {
				fault.Reason = sequence.CheckpointUnjoined
			}
		}
		v.reportf(note.Tenant(), 0, fault.Reason, "your checkpoint: %s", fault.Detail)
	}
}
