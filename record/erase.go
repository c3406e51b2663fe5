package record

import "time"

// A Scope selects events for an erasure or a hold. An event must fit every field
// that is set.
type Scope struct {
	Run     uint64 `json:"run,omitzero"`     // the steps of this run
	Session string `json:"session,omitzero"` // the steps of this session's runs, and the events that target it
	// Person selects the steps whose User this is, and the steps and events that a token
	// of this owner sent, unless that token is a relay. It selects steps with no User in
	// the same runs, and in the same sender's runs of the same sessions that name nobody.
	// It selects any other event whose actor or target this is, or whose meta has it
	// as a whole string. Case does not matter.
	Person string `json:"person,omitzero"`
}

// EraseOptions says what to erase. It needs a Scope, Before, or both.
type EraseOptions struct {
	Scope
	// Before selects the events that the ledger recorded before this time.
	Before time.Time
	// Mentions also selects the events whose meta has the Person as a word, as in
	// the path /home/ana.
	Mentions bool
	// NoRelay is the caller's word that no token of the Person's was a collector's. It is needed for
	// a token that is older than relays, and whose steps name several other users. A dry run only warns.
	NoRelay bool
	// Reason is a code of up to 40 of a-z, 0-9 and "-", which stays in the ledger
	// for good. By default it is "retention" for Before alone, and else "request".
	Reason string
	// SkipHeld erases what no hold covers, where otherwise nothing would be.
	SkipHeld bool
	// DeferScrub leaves Ledger.Scrub to the caller.
	DeferScrub bool
	// DryRun changes nothing, and returns what would be returned otherwise.
	DryRun bool
	// Progress, if set, is told how far the search for the events has come.
	Progress func(done, total int64)
}

// Erased describes an erasure.
type Erased struct {
	Events uint64      `json:"events"`
	Seqs   [][2]uint64 `json:"seqs"` // as [from, to] ranges
	Runs   []uint64    `json:"runs"` // that lost steps
	// VaultSteps counts the events whose content the vault had.
	VaultSteps uint64 `json:"vault_steps"`
	// Erasures lists the seqs of the events that record it, in the tenant RecordedIn.
	// That is another only for a retired tenant.
	Erasures   []uint64 `json:"erasures"`
	RecordedIn string   `json:"recorded_in,omitzero"`
	// Held counts the selected events that Holds cover.
	Held  uint64   `json:"held"`
	Holds []uint64 `json:"holds"`
	// UnnamedRuns lists, for a Person, the other runs in which nobody is named.
	UnnamedRuns []uint64 `json:"unnamed_runs"`
	// Warnings says, for people, what this ledger still has that they may have meant.
	Warnings []string `json:"warnings"`
}

// A Hold keeps events from being erased, those recorded later included.
type Hold struct {
	ID uint64 `json:"hold"` // the seq of the event that placed it, unless the tenant was retired by then
	Scope
	Note     string    `json:"note,omitzero"`
	PlacedAt time.Time `json:"placed_at"`
	LiftedBy uint64    `json:"lifted_by,omitzero"` // the seq of the event that lifted it
	// Unreadable is set if its scope and note are erased or damaged. Such a hold
	// covers the whole tenant until it is lifted.
	Unreadable bool `json:"unreadable,omitzero"`
}
