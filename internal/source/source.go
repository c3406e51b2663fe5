// Package source holds what the readers of agents' own formats share. A reader
// turns its input into steps, and knows nothing of storage.
package source

import "github.com/deedlog/deedlog/internal/sys/usertext"

// MaxLine is the limit on one line or payload of a source.
const MaxLine = 256 << 20

// A FileReader turns the lines of one file into steps. A step has the same key
// whenever it is read, however much the file has grown.
type FileReader interface {
	Line(usertext.Line) error
	// End emits the steps that are still held back.
	End() (Report, error)
}

// A Report says which lines of an input did not become ordinary steps.
type Report struct {
	Unparsed    []int    // recorded as such
	TooLong     []int    // recorded without their content
	Telemetry   bool     // the input was OTLP
	Refused     []string // what could not be recorded at all, and why
	MoreRefused int      // past the first few
	Unfinished  int      // a last line that is left for the next import, or 0

	// Session is the last one that a Claude Code transcript names.
	Session string

	// Unknown counts the lines of each type that the reader does not know.
	Unknown map[string]int

	Zoneless   []int            // whose time has no zone, and was taken as UTC
	Unreadable map[string][]int // by the field of a step that they could not fill
}

// NoteUnknown counts a line of a type that the reader does not know.
func (r *Report) NoteUnknown(lineType Text) {
	if r.Unknown == nil {
		r.Unknown = map[string]int{}
	}
	r.Unknown[ClearName(string(lineType))]++
}

// An Observation is what a live source saw of a session at one moment. Start and
// End are codes of the ledger, and are set if the session starts or ends.
type Observation struct {
	Source, Session string
	Steps           []Step
	Start, End      string
	Failed          bool
	// IsHeldBack is set by the MCP proxy for a message that it does not forward unless this is recorded.
	IsHeldBack bool
}
