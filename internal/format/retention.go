package format

// The actions with which a ledger records its retention. A verifier checks them as it does any event.
const (
	ActionRetention      = "audit.retention"
	ActionContentErasure = "audit.content_erasure" // whose meta is an [Erasure]
	ActionCarry          = "audit.carry"
	ActionPrune          = "audit.prune"
)

// RetentionMeta is the meta of audit.retention. Each time is as in "90d", "13mo" or "7y", and none means for good.
type RetentionMeta struct {
	Content string `json:"content,omitzero"`
	Details string `json:"details,omitzero"`
	Events  string `json:"events,omitzero"`
	Archive string `json:"archive,omitzero"`
	// SetAt is there if the event repeats an earlier one, as it does on each day on which the policy is applied.
	SetAt string `json:"set_at,omitzero"`
}

// CarryMeta is the meta of audit.carry: at most [MaxErasureRanges] ranges of pruned events that stay in the database.
type CarryMeta struct {
	Seqs Ranges `json:"seqs"`
}

// PruneMeta is the meta of audit.prune, which says that all events up to ToSeq are in archives, and leave the database.
type PruneMeta struct {
	// FromSeq and ToSeq are of the segment that has just been written to Archive.
	FromSeq uint64 `json:"from_seq"`
	ToSeq   uint64 `json:"to_seq"`
	Archive string `json:"archive"`
	// Root is that of the log tree at ToSeq. LastHash and LastAt are of that event.
	Root     Hash   `json:"root"`
	LastHash Hash   `json:"last_hash"`
	LastAt   string `json:"last_at"`
	// Carries is how many audit.carry events come just before this one.
	Carries uint64 `json:"carries"`
}
