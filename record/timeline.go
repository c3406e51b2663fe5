package record

import "time"

// A Row is one thing that happened in a session, in words for a person.
type Row struct {
	Time time.Time `json:"time"`
	// Kind is a step's, "session" for a transition, "workspace" for a file
	// operation, "change" for files that changed between calls, or "event" for anything else.
	Kind    string `json:"kind"`
	Name    string `json:"name,omitzero"`
	Detail  string `json:"detail,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	// Approval says, for a tool call, who allowed or denied it.
	Approval string `json:"approval,omitzero"`
	ExitCode *int   `json:"exit_code,omitzero"`
	CallID   string `json:"call_id,omitzero"`
	// Person and Client are as in [Who].
	Person string `json:"person,omitzero"`
	Client string `json:"client,omitzero"`
	// Agent is the subagent, and Depth counts the agents above it.
	Agent string `json:"agent,omitzero"`
	Depth int    `json:"depth,omitzero"`
	// User and Host are as its first step has them.
	User string `json:"user,omitzero"`
	Host string `json:"host,omitzero"`
	// Chatter is set for a client's talk about itself.
	Chatter bool     `json:"chatter,omitzero"`
	Sources []string `json:"sources"`
	Tokens  []string `json:"tokens,omitempty"` // that sent those events
	Owners  []string `json:"owners,omitempty"` // of those tokens, where they are known
	Seqs    []uint64 `json:"seqs"`             // of the events that it rests on
}

// TimelineOptions says what a timeline shows. The zero value is valid.
type TimelineOptions struct {
	// Chatter adds the rows in which a client speaks only of itself.
	Chatter bool
}
