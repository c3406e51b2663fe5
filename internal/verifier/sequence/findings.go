package sequence

import (
	"fmt"
	"slices"
	"sort"
)

// Reasons that mean the evidence is damaged or false.
const (
	ManifestMissing      = "manifest-missing"
	EventsMissing        = "events-missing"
	BadManifest          = "bad-manifest"
	ManifestSigInvalid   = "manifest-sig-invalid"
	OriginMismatch       = "origin-mismatch"
	BadLine              = "bad-line"
	LineNotCanonical     = "line-not-canonical"
	SeqGap               = "seq-gap"
	PrevMismatch         = "prev-mismatch"
	HashMismatch         = "hash-mismatch"
	EventSigMissing      = "event-sig-missing"
	EventSigInvalid      = "event-sig-invalid"
	TimeRegressed        = "time-regressed"
	MetaMissing          = "meta-missing"
	CheckpointSigInvalid = "checkpoint-sig-invalid"
	AnchorInvalid        = "anchor-invalid"
	CheckpointMissing    = "checkpoint-missing"
	CountMismatch        = "count-mismatch"
	EventsSHA256Mismatch = "events-sha256-mismatch"
	SegmentLinkMismatch  = "segment-link-mismatch"
	LogInconsistent      = "log-inconsistent"
	TailTruncated        = "tail-truncated"
	NoEvents             = "no-events"
	IndexMismatch        = "index-mismatch" // only in a live ledger

	LeafHashMismatch   = "leaf-hash-mismatch"
	EventCountMismatch = "event-count-mismatch"
	ChainBreak         = "chain-break"
	ChainHeadMismatch  = "chain-head-mismatch"
	RootMismatch       = "root-mismatch"
	SignatureInvalid   = "signature-invalid"
	RunInvalid         = "run-invalid"

	BadCapsule         = "bad-capsule"
	BadProof           = "bad-proof"
	InclusionInvalid   = "inclusion-invalid"
	DisclosureMismatch = "disclosure-mismatch"

	BadPackage          = "bad-package"
	PackageSealInvalid  = "package-seal-invalid"
	PackageFileMismatch = "package-file-mismatch"
	PackageMismatch     = "package-mismatch"
)

// Reasons that mean nothing is broken, but something is not established.
const (
	CheckpointUnverifiable = "checkpoint-unverifiable"
	RequirementUnmet       = "requirement-unmet"
	KeyNotPinned           = "key-not-pinned"
	KeyRevoked             = "key-revoked"
	CheckpointUnjoined     = "checkpoint-unjoined"
	PeriodIncomplete       = "period-incomplete"
	DisclosureUnmatched    = "disclosure-unmatched"
	PackageFileUnlisted    = "package-file-unlisted"
)

// IsDamage reports whether a finding with this reason makes the evidence fail.
func IsDamage(reason string) bool {
	switch reason {
	case CheckpointUnverifiable, RequirementUnmet, KeyNotPinned, KeyRevoked,
		CheckpointUnjoined, PeriodIncomplete, DisclosureUnmatched, PackageFileUnlisted:
		return false
	}
	return true
}

// A Finding is one thing that is wrong or unproven.
type Finding struct {
	Reason string
	Tenant string
	Seq    uint64
	ToSeq  uint64  // if set, every seq from Seq to ToSeq has this finding
	Step   *uint64 // the index of a capsule's or a disclosure's step
	File   string
	Detail string

	Event, Previous, Next *Landmark
}

const maxFindings = 1000

// Findings collects findings in chain order, in bounded memory.
type Findings struct {
	// kept may hold one more than maxFindings, so that a row past the limit
	// still counts once.
	kept  []placed
	total int
	made  map[string]int // by reason, before any were merged
}

// placed is a finding that sorts at the line with this seq, or just after it.
type placed struct {
	Finding
	seq   uint64
	after bool
}

func (p placed) sortsAfter(q placed) bool {
	if p.Tenant != q.Tenant {
		return p.Tenant > q.Tenant
	}
	if p.seq != q.seq {
		return p.seq > q.seq
	}
	return p.after && !q.after
}

// absorb extends p to the seqs of q, if q is the same finding about the same or the next lines.
func (p *placed) absorb(q placed) bool {
	last := max(p.Seq, p.ToSeq)
	aboutLines := !p.after && !q.after
	alike := p.Reason == q.Reason && p.Tenant == q.Tenant
	adjoins := p.Seq <= q.Seq && q.Seq <= last+1
	if !aboutLines || !alike || !adjoins {
		return false
	}
	if end := max(q.Seq, q.ToSeq); end > last {
		p.ToSeq = end
		p.Next = q.Next
	}
	return true
}

// Add records a finding about the line at f.Seq.
func (fs *Findings) Add(f Finding) { fs.insert(placed{f, f.Seq, false}) }

// AddAfter records a finding about a whole segment or range that ends at seq.
func (fs *Findings) AddAfter(seq uint64, f Finding) { fs.insert(placed{f, seq, true}) }

// insert puts p in its place, and merges it with its neighbours where they form one row.
func (fs *Findings) insert(p placed) {
	if len(p.Detail) > 500 { // it may quote the evidence
		p.Detail = fmt.Sprintf("%.500s", p.Detail)
	}
	if fs.made == nil {
		fs.made = map[string]int{}
	}
	fs.made[p.Reason]++
	i := sort.Search(len(fs.kept), func(i int) bool { return fs.kept[i].sortsAfter(p) })
	if i > 0 && fs.kept[i-1].absorb(p) {
		i--
	} else {
		fs.kept = slices.Insert(fs.kept, i, p)
		fs.total++
	}
	if i+1 < len(fs.kept) && fs.kept[i].absorb(fs.kept[i+1]) {
		fs.kept = slices.Delete(fs.kept, i+1, i+2)
		fs.total--
	}
	if len(fs.kept) > maxFindings+1 {
		fs.kept = slices.Delete(fs.kept, maxFindings, maxFindings+1)
	}
}

// List returns the first findings, at most 1,000.
func (fs *Findings) List() []Finding {
	list := make([]Finding, min(len(fs.kept), maxFindings))
	for i := range list {
		f := fs.kept[i].Finding
		if f.Next != nil && f.Next.Seq == 0 { // no intact event has followed
			f.Next = nil
		}
		list[i] = f
	}
	return list
}

// Total counts all findings, listed or not.
func (fs *Findings) Total() int { return fs.total }

// Damaged reports whether any finding, listed or not, means damage.
func (fs *Findings) Damaged() bool { return fs.Made(IsDamage) > 0 }

// Made counts the findings whose reason passes a test, as they were before any were merged.
func (fs *Findings) Made(test func(reason string) bool) (n int) {
	for reason, count := range fs.made {
		if test(reason) {
			n += count
		}
	}
	return n
}
