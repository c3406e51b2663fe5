package record

import "time"

// The outcomes of a call.
const (
	OutcomeOK          = "ok"
	OutcomeError       = "error"
	OutcomeDenied      = "denied"
	OutcomeInterrupted = "interrupted"
	OutcomeUnknown     = "unknown" // no source says how it ended
)

// The decisions on a call.
const (
	Allow = "allow"
	Deny  = "deny"
)

// What the gateway and the sources on the client's host say of a call together.
const (
	Confirmed    = "confirmed"    // the model asked for it, and the client reported the same call
	ClientOnly   = "client_only"  // the gateway has not seen the model ask for it
	GatewayOnly  = "gateway_only" // no source of the client's has it
	Contradicted = "contradicted" // two of its sources disagree
)

// Who says who did something, and where. What no source says is empty.
type Who struct {
	// Person is the owner of the token that sent the steps. Without one it is the user that
	// a source names, or else the Account.
	Person string `json:"person"`
	// PersonProven is set if the Person is the server's word, and not a source's.
	PersonProven bool `json:"person_proven"`
	// UnknownOwnerOf is the id of the token that sent the steps, if its owner is not known.
	UnknownOwnerOf string `json:"unknown_owner_of,omitzero"`
	// OnBehalfOf is the user that a source names, where that is not the Person.
	OnBehalfOf string `json:"on_behalf_of,omitzero"`
	Account    string `json:"account"`
	Host       string `json:"host"`
	// Client is a product such as "claude-code", an OpenTelemetry service, or a library's source.
	Client string `json:"client"`
}

// A Call is one tool call, however many sources saw it.
type Call struct {
	Time    time.Time `json:"time"` // on the sources' word
	Session string    `json:"session"`
	CallID  string    `json:"call_id"`
	Who
	Agent    string   `json:"agent,omitzero"` // the subagent that made it
	Tool     string   `json:"tool"`
	Programs []string `json:"programs"`
	Paths    []string `json:"paths"`
	// Changed has the files in a work tree that changed while it ran, deletions first. See Scanned.
	Changed  []FileChange `json:"changed"`
	Outcome  string       `json:"outcome"`
	ExitCode *int         `json:"exit_code,omitzero"`
	// Approval is nil if no source saw a decision.
	Approval *Decision `json:"approval"`
	Sources  []string  `json:"sources"`
	Seqs     []uint64  `json:"seqs"` // of the steps that it rests on
	// Confirmation is [Confirmed], [ClientOnly], [GatewayOnly] or [Contradicted].
	Confirmation string `json:"confirmation"`
	// Unhooked is set if it ran and no hook saw it, though its owner has hooks for its client.
	Unhooked bool `json:"unhooked,omitzero"`
	// AtProvider is set if the gateway saw the model's provider run it.
	AtProvider bool `json:"at_provider,omitzero"`

	// Shape is that of a shell command, with its paths resolved as Paths are.
	Shape *Shape `json:"shape,omitzero"`
	// Command is the text of a shell command. It is set only where the vault was opened for it.
	Command string `json:"command,omitzero"`

	// TypedInto is set for a line that was typed into an open shell, if it is certain which that was.
	TypedInto *Shell `json:"typed_into,omitzero"`

	// Scanned is the root of the work tree that a hook compared. Without it, an empty Changed says nothing.
	Scanned string `json:"scanned,omitzero"`
	// NotScanned says why a hook could not compare one, as in "outside a repository".
	NotScanned string `json:"not_scanned,omitzero"`
	// MoreChanged counts the files that changed and are not listed.
	MoreChanged int `json:"more_changed,omitzero"`
	// Overlapped is set if another call ran at the same time, or Changed also covers time before or after this one.
	Overlapped bool `json:"overlapped,omitzero"`
	// ScanSeqs are the steps other than its own on which Changed rests.
	ScanSeqs []uint64 `json:"scan_seqs,omitempty"`

	// ToolAliases are other names that its sources give the tool.
	ToolAliases []string `json:"tool_aliases,omitempty"`
	// Parts are the sessions, such as traces, from which it got steps. See [SessionAccount.PartOf].
	Parts []string `json:"parts,omitempty"`
	// Disputed has each source's word, if they disagree.
	Disputed []Statement `json:"disputed,omitempty"`
	// Others has what other senders say of the call. That changes nothing above.
	Others []Statement `json:"others,omitempty"`
	// Unsure is set if steps were kept apart that may be about this call, so it may be listed twice or lack its outcome.
	Unsure bool `json:"unsure,omitzero"`
	// Erased lists the kinds of step in its session that have lost their details, and may be about this call.
	Erased []string `json:"erased,omitempty"`
}

// The ways in which a file changes.
const (
	Created  = "created"
	Modified = "modified"
	Deleted  = "deleted"
)

// A FileChange is a file that was created, modified or deleted.
type FileChange struct {
	Path   string `json:"path"`
	Change string `json:"change"`
}

// A Shell is a call that left a process open. What is typed into that needs no approval of its own.
type Shell struct {
	CallID   string    `json:"call_id"`
	Programs []string  `json:"programs"`
	Approval *Decision `json:"approval"`
}

// A Decision says who allowed or denied a call.
type Decision struct {
	Decision string `json:"decision"` // [Allow] or [Deny]
	// By is the person who decided, on the word of whoever sent the step. Where no person is named, it is How.
	By string `json:"by"`
	// How is the source's word for the way of deciding, such as "config", "hook" or "user_temporary".
	How string `json:"how"`
	// SentBy is the owner of the token that sent the step, if there is one.
	SentBy string `json:"sent_by,omitzero"`
}

// A Statement is what one source of one sender says of a call.
type Statement struct {
	// Sender is a token's owner, or its id if the owner is not known. It is empty for the ledger's own host.
	Sender   string    `json:"sender"`
	Source   string    `json:"source"`
	Tool     string    `json:"tool,omitzero"`
	Programs []string  `json:"programs,omitempty"`
	Paths    []string  `json:"paths,omitempty"`
	Outcome  string    `json:"outcome,omitzero"`
	Approval *Decision `json:"approval,omitzero"`
	Seqs     []uint64  `json:"seqs"`
	// OtherCommand is set if its command is not the one that the model asked for.
	OtherCommand bool `json:"other_command,omitzero"`
}

// A Selection narrows the account. A zero field selects all.
type Selection struct {
	// Session is a session's whole id.
	Session string
	// Person matches the Person, OnBehalfOf and Account of [Who], and a call's approver. Case does not matter.
	Person string
	// Own narrows that to the Person of [Who], by which a summary groups: not what they approved, or what was done for them.
	Own bool
	// Client and Host match those of [Who], in any case.
	Client, Host string
	// Since and Until go by the sources' own times. Until itself is left out.
	Since, Until time.Time
}

// A CallFilter selects calls. A zero field selects all.
type CallFilter struct {
	Selection
	// Tool and Program match in any case.
	Tool, Program string
	// Path selects the calls that name or changed this file, or something in this folder. A relative path matches whole names anywhere.
	Path    string
	Outcome string
	// Confirmation selects the calls with this [Call.Confirmation], and Unhooked those that have [Call.Unhooked].
	Confirmation string
	Unhooked     bool
	// NoPerson and NoHost select the calls whose Person or Host is not known.
	NoPerson, NoHost bool
}
