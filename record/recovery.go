package record

// CheckOptions configures Ledger.Check. The zero value checks every tenant, but for
// those that were retired as damaged.
type CheckOptions struct {
	Tenants []string
	// Progress, if set, is told how many of a tenant's events have been checked.
	Progress func(done, total int64)
}

// BackupOptions configures Ledger.Backup. The zero value is valid.
type BackupOptions struct {
	// WithoutKeys copies only the database.
	WithoutKeys bool
	// Progress, if set, is told how many of a tenant's events have been verified.
	Progress func(done, total int64)
}

// BackedUp describes a backup.
type BackedUp struct {
	Events map[string]uint64 `json:"events"` // by tenant
	// Warnings says, for people, what the backup lacks.
	Warnings []string `json:"warnings"`
}

// RecoverOptions says what is left of a ledger's lost events, and what to do without them.
type RecoverOptions struct {
	// Archives are the paths of exports or packages. Their events after the database's are put back.
	Archives []string
	// Checkpoints are notes that were handed out. The ledger remembers them from then on.
	Checkpoints [][]byte
	// Tiles are further places to which the ledger has published: folders, s3://BUCKET/PREFIX, or
	// the URLs at which those are served. The places that the keys know of are always read.
	Tiles []string
	// Trust is the newest trust file that was handed out. Keys from an older backup learn from it
	// which keys came later, so that they sign with none that was retired.
	Trust []byte
	// LostKey is the caller's word that no copy is left of the private keys that the folder lacks.
	// They are replaced, and each tenant records the loss of an event key.
	LostKey bool
	// Snapshot says that the ledger is a copy that Ledger.Backup did not make, so that it cannot
	// know. It is treated as a backup from then on.
	Snapshot bool
	// NothingLater is the caller's word that no checkpoint exists beyond those, the archives' and
	// what the keys know. It is needed after Ledger.Backup, for the keys may be as old as that.
	NothingLater bool
	// NoOtherTenant is a part of that word, for a caller who retires every tenant instead: the ledger
	// never had a tenant that it does not know now and that Retire does not end.
	NoOtherTenant bool
	// Retire lists the tenants to end, each with the name of the new one that takes its place.
	Retire map[string]string
	// Progress, if set, is told how far each step has come.
	Progress func(done, total int64)
}

// Recovered describes a ledger after Ledger.Recover.
type Recovered struct {
	// Recording is set if the ledger takes events.
	Recording bool              `json:"recording"`
	Tenants   []RecoveredTenant `json:"tenants"`
	// LostKeys has the role and the id of each key in use whose private half is missing.
	LostKeys []string `json:"lost_keys"`
	// TrustChanged is set if auditors need a new trust file.
	TrustChanged bool     `json:"trust_changed"`
	Warnings     []string `json:"warnings"`
}

// A RecoveredTenant is one tenant of a ledger after Ledger.Recover.
type RecoveredTenant struct {
	Tenant string `json:"tenant"`
	// State is "whole"; "behind" what it is known to have recorded; "forked" from that;
	// "damaged"; "unsure", for want of [RecoverOptions.NothingLater]; or "retired".
	State     string `json:"state"`
	Events    uint64 `json:"events"`   // in the database
	Replayed  uint64 `json:"replayed"` // of those, by this call
	Reached   uint64 `json:"reached"`  // the most that it is known to have had
	Successor string `json:"successor,omitzero"`
}

// ReindexOptions configures Ledger.Reindex. The zero value is valid.
type ReindexOptions struct {
	// Progress, if set, is told how many of a tenant's events are done.
	Progress func(done, total int64)
}

// MigrateOptions configures Ledger.Migrate. The zero value is valid.
type MigrateOptions struct {
	// Progress, if set, is told how many rows have been copied and read back.
	Progress func(done, total int64)
}
