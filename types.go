package deedlog

import (
	"github.com/deedlog/deedlog/record"
)

// Events, as package [record] documents them.
type (
	Event       = record.Event
	Receipt     = record.Receipt
	Entry       = record.Entry
	EventFilter = record.EventFilter
)

// Steps, as package [record] documents them.
type (
	Kind       = record.Kind
	Step       = record.Step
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

// Runs, as package [record] documents them.
type (
	RunOptions  = record.RunOptions
	Observation = record.Observation
	RunInfo     = record.RunInfo
	RunFilter   = record.RunFilter
)

// Sessions, as package [record] documents them.
type (
	SessionEvent  = record.SessionEvent
	Change        = record.Change
	Transition    = record.Transition
	HistoryFilter = record.HistoryFilter
	SessionInfo   = record.SessionInfo
	LifeCycle     = record.LifeCycle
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

// Workspaces, as package [record] documents them.
type (
	WorkspaceOptions = record.WorkspaceOptions
)

// Evidence, as package [record] documents it.
type (
	Evidence          = record.Evidence
	CheckpointOptions = record.CheckpointOptions
	ProveOptions      = record.ProveOptions
	CapsuleOptions    = record.CapsuleOptions
	DiscloseOptions   = record.DiscloseOptions
	ExportOptions     = record.ExportOptions
	Exported          = record.Exported
	PackageOptions    = record.PackageOptions
	Packaged          = record.Packaged
)

// Anchors and tiles, as package [record] documents them.
type (
	AnchorOptions  = record.AnchorOptions
	Anchored       = record.Anchored
	AnchorState    = record.AnchorState
	Pin            = record.Pin
	PublishOptions = record.PublishOptions
	Published      = record.Published
)

// Erasures and holds, as package [record] documents them.
type (
	Scope        = record.Scope
	EraseOptions = record.EraseOptions
	Erased       = record.Erased
	Hold         = record.Hold
)

// Keys and the vault, as package [record] documents them.
type (
	KeyInfo   = record.KeyInfo
	VaultInfo = record.VaultInfo
)

// Tokens, as package [record] documents them.
type (
	TokenInfo = record.TokenInfo
)

// The scopes of a token.
const (
	ScopeWrite = record.ScopeWrite
	ScopeRelay = record.ScopeRelay
	ScopeRead  = record.ScopeRead
	ScopeAdmin = record.ScopeAdmin
)

// Checks, backups and recovery, as package [record] documents them.
type (
	CheckOptions    = record.CheckOptions
	BackupOptions   = record.BackupOptions
	BackedUp        = record.BackedUp
	RecoverOptions  = record.RecoverOptions
	Recovered       = record.Recovered
	RecoveredTenant = record.RecoveredTenant
	ReindexOptions  = record.ReindexOptions
	MigrateOptions  = record.MigrateOptions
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
	ErrUnscrubbed        = record.ErrUnscrubbed
)
