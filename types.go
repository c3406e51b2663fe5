package deedlog

import "github.com/deedlog/deedlog/record"

// These are aliases. Package record documents their fields.

type (
	// An Event is something to record that is not a step of a run.
	Event = record.Event
	// A Receipt names a recorded event.
	Receipt = record.Receipt
	// An Entry is a recorded event, as stored.
	Entry = record.Entry
	// An EventFilter selects events.
	EventFilter = record.EventFilter
)

type (
	// A Kind is the sort of thing that a step is.
	Kind = record.Kind
	// A Step is one thing that an agent did.
	Step = record.Step
	// A Commitment is a salted hash of content, as docs/spec/format.md defines it.
	Commitment = record.Commitment
)

// The kinds of step.
const (
	Prompt     = record.Prompt
	LLMCall    = record.LLMCall
	ToolCall   = record.ToolCall
	ToolResult = record.ToolResult
	Retrieval  = record.Retrieval
	Subagent   = record.Subagent
	Approval   = record.Approval
	Guardrail  = record.Guardrail
	Other      = record.Other
)

type (
	// RunOptions describes a run.
	RunOptions = record.RunOptions
	// An Observation is what a live source saw of a session at one moment.
	Observation = record.Observation
	// RunInfo describes a run.
	RunInfo = record.RunInfo
	// A RunFilter selects runs.
	RunFilter = record.RunFilter
)

type (
	// A SessionEvent is something that happens to a session, and changes its state.
	SessionEvent = record.SessionEvent
	// A Change asks for a transition.
	Change = record.Change
	// A Transition is an entry of a session's history.
	Transition = record.Transition
	// A HistoryFilter selects transitions.
	HistoryFilter = record.HistoryFilter
	// SessionInfo describes a session.
	SessionInfo = record.SessionInfo
	// A LifeCycle is one sender's state of a session.
	LifeCycle = record.LifeCycle
	// A SessionFilter selects sessions.
	SessionFilter = record.SessionFilter
)

// The events of a session's life cycle.
const (
	SessionCreated  = record.SessionCreated
	SessionLaunched = record.SessionLaunched
	SessionStopping = record.SessionStopping
	SessionStopped  = record.SessionStopped
	SessionFailed   = record.SessionFailed
	SessionResumed  = record.SessionResumed
)

type (
	// WorkspaceOptions says who works in a workspace.
	WorkspaceOptions = record.WorkspaceOptions
)

type (
	// Evidence is one file for an auditor.
	Evidence = record.Evidence
	// CheckpointOptions configures [Ledger.Checkpoint].
	CheckpointOptions = record.CheckpointOptions
	// ProveOptions configures [Ledger.ProveEvent].
	ProveOptions = record.ProveOptions
	// CapsuleOptions configures [Run.Capsule].
	CapsuleOptions = record.CapsuleOptions
	// DiscloseOptions says what to disclose, and where its content is.
	DiscloseOptions = record.DiscloseOptions
	// ExportOptions says what to export.
	ExportOptions = record.ExportOptions
	// Exported describes one tenant of an archive.
	Exported = record.Exported
	// PackageOptions says what goes into a package.
	PackageOptions = record.PackageOptions
	// Packaged describes a package.
	Packaged = record.Packaged
)

type (
	// AnchorOptions configures [Ledger.Anchor].
	AnchorOptions = record.AnchorOptions
	// Anchored describes an anchor that has just been recorded.
	Anchored = record.Anchored
	// AnchorState says how far the anchors of one type have kept up with a tenant.
	AnchorState = record.AnchorState
	// A Pin is a timestamp root, a witness or a contract in the trust file.
	Pin = record.Pin
	// PublishOptions configures [Ledger.Publish].
	PublishOptions = record.PublishOptions
	// Published describes a log that has been published.
	Published = record.Published
)

type (
	// A Scope selects events for an erasure or a hold.
	Scope = record.Scope
	// EraseOptions says what to erase.
	EraseOptions = record.EraseOptions
	// Erased describes an erasure.
	Erased = record.Erased
	// A Hold keeps events from being erased, those recorded later included.
	Hold = record.Hold
	// A Policy says how long a tenant keeps content, details and events.
	Policy = record.Policy
	// Retention is a tenant's policy, and how far it has been applied.
	Retention = record.Retention
	// An Expiry is what a policy means today for content, details or events.
	Expiry = record.Expiry
	// RetentionOptions configures one application of a policy.
	RetentionOptions = record.RetentionOptions
	// Retained says what applying a policy has done.
	Retained = record.Retained
)

type (
	// KeyInfo describes one of the keys in the trust file.
	KeyInfo = record.KeyInfo
	// VaultInfo describes the vault.
	VaultInfo = record.VaultInfo
)

// What the vault keeps. See [Ledger.KeepInVault].
const (
	KeepNothing  = record.KeepNothing
	KeepCommands = record.KeepCommands
	KeepAll      = record.KeepAll
)

type (
	// TokenInfo describes a token for the server.
	TokenInfo = record.TokenInfo
)

// The scopes of a token.
const (
	ScopeWrite = record.ScopeWrite
	ScopeRelay = record.ScopeRelay
	ScopeRead  = record.ScopeRead
	ScopeAdmin = record.ScopeAdmin
)

type (
	// CheckOptions configures [Ledger.Check].
	CheckOptions = record.CheckOptions
	// BackupOptions configures [Ledger.Backup].
	BackupOptions = record.BackupOptions
	// BackedUp describes a backup.
	BackedUp = record.BackedUp
	// RecoverOptions says what is left of a ledger's lost events, and what to do without them.
	RecoverOptions = record.RecoverOptions
	// Recovered describes a ledger after [Ledger.Recover].
	Recovered = record.Recovered
	// A RecoveredTenant is one tenant of a ledger after [Ledger.Recover].
	RecoveredTenant = record.RecoveredTenant
	// ReindexOptions configures [Ledger.Reindex].
	ReindexOptions = record.ReindexOptions
	// MigrateOptions configures [Ledger.Migrate].
	MigrateOptions = record.MigrateOptions
)

// The errors, as package [record] documents them. Test for them with [errors.Is].
var (
	ErrNotFound          = record.ErrNotFound
	ErrInvalid           = record.ErrInvalid
	ErrForbidden         = record.ErrForbidden
	ErrConflict          = record.ErrConflict
	ErrNoLedger          = record.ErrNoLedger
	ErrStale             = record.ErrStale
	ErrDamaged           = record.ErrDamaged
	ErrSealed            = record.ErrSealed
	ErrIllegalTransition = record.ErrIllegalTransition
	ErrBadToken          = record.ErrBadToken
	ErrHeld              = record.ErrHeld
	ErrPruned            = record.ErrPruned
	ErrUnscrubbed        = record.ErrUnscrubbed
)

type (
	// A Call is one tool call, however many sources saw it.
	Call = record.Call
	// A CallFilter selects calls.
	CallFilter = record.CallFilter
	// A Selection narrows the account.
	Selection = record.Selection
	// Who says who did something, and where.
	Who = record.Who
	// A Shape is what is stored in clear of a shell command.
	Shape = record.Shape
	// A Command is one program in a shape.
	Command = record.Command
	// A FileChange is a file that changed while a call ran.
	FileChange = record.FileChange
	// A Finding is something that a rule asks a person to look at.
	Finding = record.Finding
	// A FindingFilter selects findings.
	FindingFilter = record.FindingFilter
	// ReviewOptions says what the review of a finding records.
	ReviewOptions = record.ReviewOptions
	// A Decision says who allowed or denied a call.
	Decision = record.Decision
	// A Statement is what one source of one sender says of a call.
	Statement = record.Statement
	// A Ruling is a decision on a tool call, to be recorded.
	Ruling = record.Ruling
	// Counts say how much was done.
	Counts = record.Counts
	// A Coverage says how well one person's work on one host is recorded.
	Coverage = record.Coverage
	// CallChecks count tool calls by what confirms them.
	CallChecks = record.CallChecks
	// A Summary is the counts of one group.
	Summary = record.Summary
	// SummaryOptions says what to count.
	SummaryOptions = record.SummaryOptions
	// A SessionAccount is what happened in a session.
	SessionAccount = record.SessionAccount
	// A Row is one thing that happened in a session.
	Row = record.Row
	// TimelineOptions says what a timeline shows.
	TimelineOptions = record.TimelineOptions
)

// The outcomes of a call.
const (
	OutcomeOK          = record.OutcomeOK
	OutcomeError       = record.OutcomeError
	OutcomeDenied      = record.OutcomeDenied
	OutcomeInterrupted = record.OutcomeInterrupted
	OutcomeUnknown     = record.OutcomeUnknown
)

// The decisions on a call.
const (
	Allow = record.Allow
	Deny  = record.Deny
)
