package verify

import "encoding/json"

// A Verdict is the outcome of a verification.
type Verdict string

// The verdicts. The commands exit with 0, 1 and 3 for them.
const (
	// Verified means that every check passed. Claims says what that proves.
	Verified Verdict = "verified"
	// Failed means that the evidence is damaged or false.
	Failed Verdict = "failed"
	// NotEstablished means that nothing is broken, but there was no trust file,
	// or something that was asked for could not be shown.
	NotEstablished Verdict = "not-established"
)

// Evidence is a kind of thing that can be verified.
type Evidence string

// The kinds of evidence.
const (
	Archive          Evidence = "archive"           // a range of events
	Package          Evidence = "package"           // a period's archive, with documents about it
	Capsule          Evidence = "capsule"           // one run
	InclusionProof   Evidence = "inclusion-proof"   // one event
	ConsistencyProof Evidence = "consistency-proof" // two checkpoints, and no event
)

// A Report is the result of a verification.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Evidence says what the evidence turned out to be. A caller that expects one
	// kind must look here: a verdict is only about what was handed over. It is
	// empty for a live ledger.
	Evidence Evidence `json:"evidence,omitzero"`
	// Findings holds the first 1,000 findings, by tenant and in chain order.
	Findings      []Finding `json:"findings"`
	TotalFindings int       `json:"total_findings"`
	// Ranges says what was checked, by tenant. Nothing is claimed beyond it.
	Ranges map[string]Range `json:"ranges"`
	Claims Claims           `json:"claims"`

	// Run is a capsule's run, and Event its seal or an inclusion proof's event.
	// These five are never set in a failed report.
	Run         *Run         `json:"run,omitzero"`
	Event       *Event       `json:"event,omitzero"`
	Consistency *Consistency `json:"consistency,omitzero"`
	// Disclosed holds the steps of [Options.Disclosure] that the evidence has.
	Disclosed []Disclosed `json:"disclosed,omitzero"`
	Package   *Sealed     `json:"package,omitzero"`

	// Period is the period that was asked for, or else that of a package which is
	// not interim, as two dates.
	Period string `json:"period,omitzero"`
	// AsOf is the verifier's own time: [Options.AsOf], or else its clock. It is empty for a live ledger.
	AsOf string `json:"as_of,omitzero"`
	// AsOfGiven is set if that is the auditor's word, and not the clock's.
	AsOfGiven bool `json:"as_of_given,omitzero"`
	// OnlyRetiredKeys lists the tenants of a verified report for which no key in use vouches.
	// Whoever kept a copy of the retired keys could have made their evidence.
	OnlyRetiredKeys []string `json:"only_retired_keys,omitzero"`
	// Ledger and TrustFingerprint describe the trust file, if there was one.
	Ledger           string `json:"ledger,omitzero"`
	TrustFingerprint string `json:"trust_fingerprint,omitzero"`
	// TrustMayBeWrong is set if none of some tenant's manifests has a valid
	// signature, or nothing in a capsule or a proof has. The trust file may be
	// another ledger's, or older than the evidence.
	TrustMayBeWrong bool `json:"trust_may_be_wrong,omitzero"`
	// Mismatch is set if the evidence and one of the auditor's files do not belong
	// together, and nothing else is found to be damaged.
	Mismatch *Mismatch `json:"mismatch,omitzero"`
	// Checkpoints describes [Options.Checkpoints], in their order.
	Checkpoints []Checkpoint `json:"checkpoints,omitzero"`
	// Unchecked lists up to 100 files that lie beside the archive and are no
	// part of it. The report says nothing about them.
	Unchecked []string `json:"unchecked,omitzero"`
}

// A Finding is one thing that is wrong or could not be shown.
type Finding struct {
	// Reason is a stable name, such as "hash-mismatch". docs/spec/verification.md
	// lists them.
	Reason string `json:"reason"`
	Tenant string `json:"tenant"`
	// Seq is the event concerned, or the first of a segment, or 0.
	Seq uint64 `json:"seq"`
	// ToSeq, if set, extends the finding to every event from Seq to ToSeq.
	ToSeq uint64 `json:"to_seq,omitzero"`
	// Step is the index of the capsule's or the disclosure's step, if it concerns one.
	Step *uint64 `json:"step,omitzero"`
	File string  `json:"file"`
	// Detail is for people, and its wording may change.
	Detail string `json:"detail"`

	// Event is the event at Seq, if the finding is about a line that can be read. For a capsule's step it is the seal.
	Event *Landmark `json:"event,omitzero"`
	// Previous and Next are intact events before and after what is missing or is not intact, if there are any.
	Previous *Landmark `json:"previous,omitzero"`
	Next     *Landmark `json:"next,omitzero"`
}

// A Landmark is an event with its date and its session.
type Landmark = struct {
	Seq        uint64 `json:"seq"`
	OccurredAt string `json:"occurred_at"`
	// Session is cut after 200 characters. It is empty if the event has none, or if its run's opening is not known.
	Session string `json:"session,omitzero"`
	// Intact is set if the event's hash and signature hold. Otherwise the rest is only its own word, and may be forged.
	Intact bool `json:"intact"`
}

// A Mismatch says which of the auditor's files does not belong with the evidence. It is
// no excuse: forged evidence can look exactly like that of another ledger.
type Mismatch struct {
	// Input is [TrustInput], [CheckpointInput] or [DisclosureInput].
	Input string `json:"input"`
	// Differs is [OtherLedger], [OtherKeys] or [OtherTenant].
	Differs string `json:"differs"`
	// Ledger is the ledger that the evidence names.
	Ledger string `json:"ledger"`
	// Other is the other ledger or tenant that the input names, if that is a valid name.
	Other string `json:"other,omitzero"`
}

// The inputs that a [Mismatch] can be about.
const (
	TrustInput      = "trust"
	CheckpointInput = "checkpoint"
	DisclosureInput = "disclosure"
)

// How an input can differ from the evidence.
const (
	OtherLedger = "ledger" // it names another ledger
	OtherKeys   = "keys"   // it names the same ledger, and has other keys
	OtherTenant = "tenant" // it names a tenant that the evidence does not have
)

// A Checkpoint is what one of the auditor's checkpoints says of itself.
type Checkpoint struct {
	Origin string `json:"origin"`
	Size   uint64 `json:"size"`
}

// A Range is the events of one tenant that were checked. For a capsule that is
// its seal.
type Range struct {
	FromSeq        uint64 `json:"from_seq"`
	ToSeq          uint64 `json:"to_seq"`
	StartsMidChain bool   `json:"starts_mid_chain"`
	// FirstAt and LastAt are by the ledger's own clock.
	FirstAt string `json:"first_at"`
	LastAt  string `json:"last_at"`
	// Withheld and Erased count events that are there without their meta. Erased
	// counts only those whose recorded erasure is in the evidence, so in a capsule
	// every step that is left out counts as withheld.
	Withheld uint64 `json:"withheld"`
	Erased   uint64 `json:"erased"`
	// SealedRuns lie wholly within the range. PartialRuns were opened before
	// it or are still open at its end, and were checked as far as they go.
	SealedRuns  uint64 `json:"sealed_runs"`
	PartialRuns uint64 `json:"partial_runs"`
	// KeyLostAt is the last event, if any, with which a new event key says that the one before was lost.
	KeyLostAt uint64 `json:"key_lost_at,omitzero"`
	// ClosingEvent is set if there is a period, and the range reaches past its end.
	ClosingEvent *ClosingEvent `json:"closing_event,omitzero"`
	// Complete is [Claims.Completeness] for this tenant alone.
	Complete bool `json:"complete,omitzero"`
	// HeldToSeq is the last event of the range that an outside checkpoint covers.
	HeldToSeq uint64 `json:"held_to_seq,omitzero"`
	// CompleteToSeq is how far an outside checkpoint shows that none of the
	// range was removed or rewritten after the auditor received it.
	CompleteToSeq uint64 `json:"complete_to_seq"`
	// CompleteBy is then [ByCheckpoint], or [ByWitnesses] if the evidence's own
	// checkpoint stands for an outside one, as of their time.
	CompleteBy string `json:"complete_by,omitzero"`
	// Witnessed is set if the trust file's quorum cosigned a checkpoint that covers the range.
	Witnessed *Witnessed `json:"witnessed,omitzero"`
	// LaterEvents is how many events are known to exist after the range.
	LaterEvents uint64 `json:"later_events"`

	// TimedToSeq is how far a time authority vouches for the range, and Timed says how.
	TimedToSeq uint64 `json:"timed_to_seq"`
	Timed      *Timed `json:"timed,omitzero"`
	// TimeDoubt says, for people, where the ledger's dates contradict a timestamp.
	// Nothing is then timed.
	TimeDoubt string `json:"time_doubt,omitzero"`

	// UncheckedAnchors counts the anchors on a chain, of an unknown type, or under
	// no pinned root or witness. Nothing is claimed from them.
	UncheckedAnchors int `json:"unchecked_anchors,omitzero"`
	// Unconfirmed is the largest of those on a chain.
	Unconfirmed *ChainAnchor `json:"unconfirmed,omitzero"`
}

// A ClosingEvent is the first event that is dated at or after the end of a period.
type ClosingEvent struct {
	Seq        uint64 `json:"seq"`
	OccurredAt string `json:"occurred_at"`
	// Ahead is set if that is over five minutes after [Report.AsOf]. The period is then not complete.
	Ahead bool `json:"ahead,omitzero"`
}

// What [Range.CompleteToSeq] rests on.
const (
	ByCheckpoint = "checkpoint"
	ByWitnesses  = "witnesses"
)

// Witnessed says which witnesses cosigned a checkpoint, and when.
type Witnessed struct {
	// At is when a quorum had seen it, so that its events cannot have changed since.
	At string `json:"at"`
	// NewestAt is the latest moment at which a quorum had seen no later one.
	// Completeness holds as of then.
	NewestAt string `json:"newest_at"`
	// By names all that cosigned.
	By []string `json:"by"`
}

// Timed says that the events up to [Range.TimedToSeq] existed at a moment.
type Timed struct {
	At string `json:"at"`
	// Authorities are the subjects of up to 16 certificates that signed the timestamps.
	Authorities []string `json:"authorities"`
	// LongestWaitSeconds is the most that one of those events, other than a checkpoint,
	// an anchor or a heartbeat, is dated before its first timestamp.
	LongestWaitSeconds int64 `json:"longest_wait_seconds"`
}

// A ChainAnchor is the ledger's own word that a contract holds a checkpoint. Only
// a node of that chain can confirm it.
type ChainAnchor struct {
	Checkpoint string `json:"checkpoint"`
	Size       uint64 `json:"size"`
	ChainID    uint64 `json:"chain_id"`
	Address    string `json:"address"`
	Block      uint64 `json:"block"`
}

// Sealed is what a package's manifest says. That its documents are the ones that were
// sealed does not show that their judgements are right.
type Sealed struct {
	Period string `json:"period"`
	// Interim is set if the period had not ended.
	Interim   bool   `json:"interim"`
	Framework string `json:"framework"`
	// Seq and At are of the event that seals it.
	Seq   uint64   `json:"seq"`
	At    string   `json:"sealed_at"`
	Files []string `json:"files"`
}

// A Run is what a capsule's seal says.
type Run struct {
	ID       uint64 `json:"run"`
	Session  string `json:"session"`
	Source   string `json:"source"`
	Suite    string `json:"suite"`
	Previous uint64 `json:"previous,omitzero"` // the run that it continues
	End      string `json:"end"`               // why it was sealed
	Steps    uint64 `json:"steps"`
	// Withheld lists the steps of which the capsule has only the leaf, as
	// [from, to] ranges of indexes.
	Withheld [][2]uint64 `json:"withheld"`
	// Shown holds the first 50 steps that are not withheld.
	Shown []json.RawMessage `json:"shown"`
	// SealKeys lists the ids of the pinned seal keys that signed beside the event key, and are not revoked.
	SealKeys []string `json:"seal_keys"`
}

// An Event is one event that is shown to be under a checkpoint, its cover.
type Event struct {
	Tenant     string `json:"tenant"`
	Seq        uint64 `json:"seq"`
	Hash       string `json:"hash"`
	OccurredAt string `json:"occurred_at"`
	Actor      string `json:"actor"`
	ActorKind  string `json:"actor_kind"`
	Action     string `json:"action"`
	TargetKind string `json:"target_kind"`
	TargetID   string `json:"target_id"`
	// PayloadHash is all zeros if the event has none.
	PayloadHash string `json:"payload_hash"`
	// Meta is nil if it is withheld or erased, and for a capsule's seal.
	Meta json.RawMessage `json:"meta,omitzero"`

	CoverSize uint64   `json:"cover_size"`
	CoverKeys []string `json:"cover_keys"` // the ids of the pinned keys that signed it
	// UncheckedAnchors counts the anchors whose own evidence was not checked.
	// Nothing is claimed from them.
	UncheckedAnchors int `json:"unchecked_anchors"`
	// Confirmed is set in a verified report if an outside checkpoint covers the
	// event. It then has not changed since the auditor received that checkpoint.
	Confirmed bool `json:"confirmed"`
}

// Consistency says that a tenant's log at size From is the start of its log at
// size To.
type Consistency struct {
	Tenant string `json:"tenant"`
	From   uint64 `json:"from"`
	To     uint64 `json:"to"`
}

// Disclosed is a step of the evidence, with content that it commits to.
type Disclosed struct {
	Tenant  string            `json:"tenant"`
	Run     uint64            `json:"run"`
	Index   uint64            `json:"index"`
	Step    json.RawMessage   `json:"step"`
	Content map[string][]byte `json:"content"` // by role; a step may have others
}

// A Claim is [Proven] or [Unproven].
type Claim string

// A claim is proven only in a verified report, and only if it holds for every
// tenant.
const (
	Proven   Claim = "proven"
	Unproven Claim = "not-established"
)

// Claims keeps apart the things that evidence can show.
type Claims struct {
	// Integrity: no event in the ranges was changed, removed or reordered.
	Integrity Claim `json:"integrity"`
	// Authenticity: every event is signed by a key of the trust file.
	Authenticity Claim `json:"authenticity"`
	// Completeness: the evidence holds all that the ledger held, for the period
	// if one was given, when the auditor received an outside checkpoint, or all
	// that it had shown the witnesses at [Witnessed.NewestAt].
	Completeness Claim `json:"completeness"`
	// Time: an outside authority vouches for when the events up to
	// [Range.TimedToSeq] existed. It says nothing of later ones. If a period was
	// given, they include all of that.
	Time Claim `json:"time"`
}
