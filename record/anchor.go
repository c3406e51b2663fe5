package record

import "time"

// AnchorOptions configures Ledger.Anchor. The zero value is valid.
type AnchorOptions struct {
	// Timeout is how long a service may take to answer; by default 20 seconds. A chain
	// may take ten times that to mine a transaction.
	Timeout time.Duration
	// Every, if positive, makes the call do nothing while the newest anchor of the type
	// is younger than that, or only checkpoints and anchors follow what it covers. Call
	// it more often than that, from any number of hosts, to anchor on a schedule.
	Every time.Duration
	// Signed anchors the newest checkpoint as it is, though events follow it. The call does
	// nothing if there is none, or an anchor of the type covers it.
	Signed bool
	// Progress is as in [CheckpointOptions].
	Progress func(done, total int64)
}

// Anchored describes an anchor that has just been recorded.
type Anchored struct {
	Type string `json:"type"`
	// By says, for people, who vouches for it.
	By         string `json:"by"`
	Checkpoint string `json:"checkpoint"`
	Size       uint64 `json:"size"` // of the checkpoint
	Seq        uint64 `json:"seq"`  // of the audit.anchor event
	// TrustChanged is set if the trust file has gained a root, a witness or a contract.
	TrustChanged bool `json:"trust_changed"`
	// Disputed is set if a witness has seen another history, though the rest made the
	// quorum. Warnings says which, and names any others that did not cosign.
	Disputed bool     `json:"disputed"`
	Warnings []string `json:"warnings"`
}

// AnchorState says how far the anchors of one type have kept up with a tenant.
type AnchorState struct {
	Type string `json:"type"`
	// Size and At are of the newest anchor: what it covers, and when it was recorded.
	Size uint64    `json:"size"`
	At   time.Time `json:"at,omitzero"`
	// WaitingSince is the date of the first event that it does not cover, checkpoints
	// and anchors aside. It is zero if there is none.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
}

// A Pin is a timestamp root, a witness or a contract in the trust file.
type Pin struct {
	Type string `json:"type"` // of its anchors
	// Name is a root's SHA-256 fingerprint, a witness's name, or a contract's address.
	Name string `json:"name"`
	// About is for people.
	About string `json:"about"`
}

// PublishOptions configures Ledger.Publish. The zero value is valid.
type PublishOptions struct {
	// Progress, if set, is told how many events are verified, and then how many tiles are written.
	Progress func(done, total int64)
}

// Published describes a log that has been published.
type Published struct {
	Tenant string `json:"tenant"`
	Size   uint64 `json:"size"`  // of its checkpoint
	Files  int    `json:"files"` // tiles and bundles that it has gained
	// Warnings names, for people, the witnesses that did not cosign.
	Warnings []string `json:"warnings"`
}
