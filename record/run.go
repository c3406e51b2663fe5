package record

import "time"

// RunOptions describes a run. All of it is permanent and in clear.
type RunOptions struct {
	// Session is the agent's own id for the conversation. A run names the
	// session's run before it, from the same source. OpenRun makes one up if it
	// is empty.
	Session   string
	Source    string // what is recording; by default "sdk"
	Actor     string // by default Source
	ActorKind string // by default "agent"
	Suite     string // "blake3-keccak256", the default, or "sha256"
}

// An Observation is what a live source saw of a session at one moment. Start and
// End are codes, as in [Change.Detail].
type Observation struct {
	Steps []Step
	// Start, if set, says that the session starts, and why.
	Start string
	// End, if set, says that it ends after the steps, and why.
	End    string
	Failed bool // whether that end is a failure
}

// RunInfo describes a run.
type RunInfo struct {
	ID       uint64 `json:"run"`
	Session  string `json:"session"`
	Source   string `json:"source"`
	Suite    string `json:"suite"`
	Previous uint64 `json:"previous,omitzero"` // the run that it continues
	Steps    uint64 `json:"steps"`
	Sealed   bool   `json:"sealed"`
	End      string `json:"end,omitzero"` // why it was sealed
	// Finished is set for an open run that has had a [Step.Final], or that
	// continues one which had.
	Finished bool      `json:"finished,omitzero"`
	Token    string    `json:"token,omitzero"` // the id of the token that opened it
	OpenedAt time.Time `json:"opened_at"`
	LastAt   time.Time `json:"last_at"` // when its newest event was recorded
}

// A RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Session, Source string
	OpenOnly        bool
	FromID          uint64
}
