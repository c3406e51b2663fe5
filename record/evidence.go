package record

import (
	"iter"
	"time"
)

// Evidence is one file for an auditor.
type Evidence struct {
	File []byte
	// Warnings says, for people, where the file may not hold what they expect.
	Warnings []string
}

// CheckpointOptions configures Ledger.Checkpoint. The zero value is valid.
type CheckpointOptions struct {
	// Progress, if set, is told how many of the new events have been verified.
	Progress func(done, total int64)
	// MaxAge, if positive, lets the newest checkpoint serve while it is younger than
	// that, or only anchors follow it. Hosts that share a ledger so sign one between them.
	// With it, the call fails rather than wait long for another that is signing.
	MaxAge time.Duration
	// KeyTimeout, if positive, is how long to wait for keys off the host, and for another
	// process that is waiting for them. By default a key may take 30 seconds.
	KeyTimeout time.Duration
	// Witnessed asks for a note that the trust file's witnesses, if it has any, have cosigned.
	Witnessed bool
	// Warn, if set, is then told of each witness that did not cosign.
	Warn func(warning string)
}

// ProveOptions configures Ledger.ProveEvent. The zero value is valid.
type ProveOptions struct {
	// WithholdMeta leaves out the event's meta, as in [ExportOptions].
	WithholdMeta bool
	// Checkpoint is a note that the auditor holds, and that covers the event. The
	// proof leads to it. By default it leads to the newest checkpoint, and one is
	// signed if none covers the event.
	Checkpoint []byte
	// Progress is as in [CheckpointOptions].
	Progress func(done, total int64)
}

// CapsuleOptions configures Run.Capsule. The zero value shows every step.
type CapsuleOptions struct {
	// Only lists the indexes of the steps to show, as "3,7-9", or is "none". Of
	// the others the capsule has only a hash, which confirms no guess at them.
	Only string
	// Checkpoint and Progress are as in [ProveOptions], for the run's seal.
	Checkpoint []byte
	Progress   func(done, total int64)
}

// DiscloseOptions says what to disclose, and where its content is.
type DiscloseOptions struct {
	// Only lists the indexes of the steps, as "3,7-9"; by default all of them.
	Only string
	// Roles lists the roles of [Step.Content] to disclose. By default they are all
	// but "source", which may hold the content of other steps.
	Roles []string
	// Identities are age identity files, with which to open the vault.
	Identities [][]byte
	// Originals yields steps as they were recorded, among any others, for content
	// that the vault does not give. It is read only as far as needed. A step is
	// known by its CallID and its attr "source_id", and then by its commitments.
	Originals iter.Seq2[Step, error]
}

// ExportOptions says what to export. The zero value exports everything.
type ExportOptions struct {
	// Tenants lists the tenants to export; by default all that are not retired.
	Tenants []string
	// FromSeq and ToSeq, both included, limit the range.
	FromSeq, ToSeq uint64
	// Period limits the range to the events recorded in a period, and one on
	// each side, which show that none of it is left out. It is in UTC, as "2026",
	// "2026-Q2", "2026-06", "2026-06-02" or "2026-04-01..2026-07-01", where the
	// second date is the first day left out.
	Period string
	// WithholdMeta leaves out the meta of all events but audit.*, run.open and
	// run.seal. The archive still proves their order and authenticity.
	WithholdMeta bool
	// SegmentEvents is the number of events in a file; by default 10,000.
	SegmentEvents uint64
	// Checkpoints are notes that an auditor holds. The archive gets the proofs
	// that join them to its range.
	Checkpoints [][]byte
	// ForReading is for an archive that is read at once, and not handed over. It is made even if the
	// witnesses or a key off the host do not sign, or an event that is dated ahead closes the period.
	// It then has warnings, and an auditor's verifier does not establish all that it otherwise would.
	ForReading bool
	// RetainUntil is when the lock on what is added to a bucket ends; by default the
	// bucket says. Nobody can lift it, unless Governance lets those whom the bucket allows.
	RetainUntil time.Time
	Governance  bool
	// Progress, if set, is told how many events are done: of those that are
	// verified for a checkpoint, and then of those that are written.
	Progress func(done, total int64)
}

// Exported describes one tenant of an archive.
type Exported struct {
	Tenant  string `json:"tenant"`
	FromSeq uint64 `json:"from_seq"`
	ToSeq   uint64 `json:"to_seq"`
	// Warnings says, for people, where the archive may not hold what they expect.
	Warnings []string `json:"warnings"`
	// Versions holds, by name, the version ids of the files added to a bucket. The range
	// is then what was added, and FromSeq is past ToSeq if that is nothing.
	Versions map[string]string `json:"versions,omitempty"`
}

// PackageOptions says what goes into a package.
type PackageOptions struct {
	// Period is required. It and the next three are as in [ExportOptions].
	Period       string
	WithholdMeta bool
	Checkpoints  [][]byte
	Progress     func(done, total int64)
	// Framework names what the documents assess the archive against.
	Framework string
	// Documents is given the archive, a zip file, and writes files about it into the empty
	// folder dir. interim says that the period has not ended. A report.html, and each file in
	// oscal/, must name the archive as docs/spec/format.md says, or the package will not verify.
	Documents func(archive string, interim bool, dir string) error
}

// Packaged describes a package.
type Packaged struct {
	Exported
	Interim bool `json:"interim"`
	// SealSeq is the event that seals it.
	SealSeq uint64 `json:"seal_seq"`
}
