package record

import "time"

// A Policy says how long a tenant keeps what it records. Each time is a number of days, months or years, as in
// "90d", "13mo" or "7y", and counts from when an event was recorded. The zero Policy keeps all for good.
type Policy struct {
	// Content is for what the vault has of a step. Without it, content lasts as long as details.
	Content string `json:"content,omitzero"`
	// Details is for an event's meta and salts. Without it, details last as long as events.
	Details string `json:"details,omitzero"`
	// Events is for whole events, which then leave the database for the Archive.
	Events string `json:"events,omitzero"`
	// Archive is the absolute path of a folder, or s3://BUCKET/PREFIX.
	Archive string `json:"archive,omitzero"`
}

// Retention is a tenant's policy, and how far it has been applied.
type Retention struct {
	Policy Policy `json:"policy"`
	// Seq and SetAt are of the event that states the policy. They are zero if none was ever set.
	Seq   uint64    `json:"seq,omitzero"`
	SetAt time.Time `json:"set_at,omitzero"`
	// SetIn is another tenant only for one that is retired, which follows its successor's policy.
	SetIn string `json:"set_in,omitzero"`

	Content Expiry `json:"content"`
	Details Expiry `json:"details"`
	Events  Expiry `json:"events"`

	// PrunedTo is the last event that has left the database, and PrunedAt is when that was recorded.
	PrunedTo uint64    `json:"pruned_to"`
	PrunedAt time.Time `json:"pruned_at,omitzero"`
	// Holds counts the legal holds in force, which may keep what is due.
	Holds int `json:"holds"`
}

// An Expiry is what a policy means today for content, details or events.
type Expiry struct {
	// Before is the start of the oldest day that is kept. It is zero if all is kept.
	Before time.Time `json:"before,omitzero"`
	// Due counts the events that were recorded earlier, and that the policy has not been applied to.
	Due uint64 `json:"due"`
	// DueSince is when the first of those was recorded.
	DueSince time.Time `json:"due_since,omitzero"`
}

// RetentionOptions configures one application of a policy. The zero value is valid.
type RetentionOptions struct {
	// Progress, if set, is told how many of the events that are due have been dealt with.
	Progress func(done, total int64)
}

// Retained says what applying a policy has done.
type Retained struct {
	// Content counts the steps that have lost only their content, and Details the events that have lost their details.
	Content uint64 `json:"content"`
	Details uint64 `json:"details"`
	// Pruned counts the events that have gone into the archive, and PrunedTo is the last that ever has.
	Pruned   uint64 `json:"pruned"`
	PrunedTo uint64 `json:"pruned_to"`
	// Carried counts the pruned events that stay in the database without their details, since later ones need them.
	Carried uint64 `json:"carried"`
	// Warnings says, for people, what is due and is still there.
	Warnings []string `json:"warnings"`
}
