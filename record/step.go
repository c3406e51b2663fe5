package record

import "time"

// A Kind is the sort of thing that a step is.
type Kind string

// The kinds of step. A call that starts a subagent is a ToolCall; Subagent marks
// the subagent's own start and end.
const (
	Prompt     Kind = "prompt"
	LLMCall    Kind = "llm_call"
	ToolCall   Kind = "tool_call"
	ToolResult Kind = "tool_result"
	Retrieval  Kind = "retrieval"
	Subagent   Kind = "subagent"
	Approval   Kind = "approval"
	Guardrail  Kind = "guardrail"
	Other      Kind = "other"
)

// A Step is one thing that an agent did. Only Kind is required. All but Content
// and the keys is stored as the meta of an event, under the limits of [Event].
type Step struct {
	Kind   Kind
	Time   time.Time // the source's claim, which is never proven; without it a step does not count as recorded live
	Name   string    // of the tool or the model
	CallID string    // pairs a call with its result
	Status string    // such as "ok", "error" or "denied"
	Agent  string    // the subagent that acted
	User   string
	Attrs  map[string]any

	// Content holds the bytes of the roles "input", "output", "command" and
	// "source". The ledger keeps a salted commitment to each, and the bytes only
	// in the vault, if that is on: see Ledger.SetVault.
	Content map[string][]byte

	// Commitments stands in for Content where the caller keeps that to itself, and
	// Encrypted is then what the vault is to keep. Package client makes both.
	Commitments map[string]Commitment
	Encrypted   []byte

	// CommandDigest is set by deedlog's hooks, so that a server can compare their command with the one that
	// its gateway saw. The server stores only a MAC of it, and a step that no token sent has none.
	CommandDigest [32]byte
	// CdDigests are the same for the command without a cd that the client may have dropped.
	CdDigests [][32]byte

	// Final says that the source has finished, though steps may still come late, as
	// after the root span of a trace. See [RunInfo.Finished].
	Final bool

	// Key, if set, identifies the step within its source and session. A step whose key
	// its sender has recorded already is skipped, so a retry never records twice. A
	// sender is the ledger's own host, or a token's owner.
	Key string
	// Covers lists further keys that count as recorded once this step is.
	Covers []string
}

// A Commitment is a salted hash of content, as docs/spec/format.md defines it.
type Commitment struct{ Hash, Salt [32]byte }
