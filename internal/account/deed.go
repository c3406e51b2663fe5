package account

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A Deed is one prompt, one model call or one tool call.
type Deed struct {
	Kind    record.Kind // [record.Prompt], [record.LLMCall] or [record.ToolCall]
	Time    time.Time
	Session string
	// Steps has first those of whoever did it.
	Steps []*Step
	Who   record.Who
	Agent string
	// Name is the tool or the model.
	Name string
	// Outcome is one of record's. A prompt has none.
	Outcome string
	Counts  record.Counts
	// Call is set for a tool call.
	Call *record.Call
	// Committed is set if a step commits to what was asked.
	Committed bool

	party  party
	beside []*Step // what other senders say of it
	// takenBy lists the owners that have a trusted deed as their own too.
	takenBy   []party
	unsure    bool
	isWrapper bool
	// script is the one in which the model asked for it, and isUnhooked as in its Call.
	script     *askedScript
	isUnhooked bool

	// folder is where a call started, and shell the call into whose process it was typed.
	folder       string
	shell        *Deed
	wasTypedInto bool
	changed      map[string]string // by path
}

func newDeed(kind record.Kind, s *Step) *Deed {
	d := &Deed{Kind: kind, Time: s.Time, Session: s.Session, party: s.party}
	d.add(s)
	return d
}

func (d *Deed) add(steps ...*Step) {
	for _, s := range steps {
		d.Steps = append(d.Steps, s)
		d.isWrapper = d.isWrapper || s.isWrapper && s.foldsIn == nil
		if s.Kind != record.Other && (d.Name == "" || d.Name == anyMCPTool) {
			d.Name = cmp.Or(s.toolOrModel(), d.Name)
		}
	}
}

// toolOrModel returns the step's name, as far as it helps to find its deed.
func (s *Step) toolOrModel() string {
	if s.channel == source.Proxy && !s.hasProxyID() && s.Kind != record.LLMCall {
		return anyMCPTool // the client's id is proof enough, however it has spelled the name
	}
	if s.isRelayed() && s.Kind == record.ToolResult {
		return "" // a client may spell it otherwise than the model did
	}
	return s.Name
}

func (d *Deed) absorb(other *Deed) {
	d.add(other.Steps...)
	d.beside = append(d.beside, other.beside...)
	d.unsure = d.unsure || other.unsure
}

func (d *Deed) has(wanted func(*Step) bool) bool { return slices.ContainsFunc(d.Steps, wanted) }

func (d *Deed) hasKind(kind record.Kind) bool {
	return d.has(func(s *Step) bool { return s.Kind == kind })
}

// first returns the first value that a step gives.
func (d *Deed) first(of func(*Step) string) string {
	for _, s := range d.Steps {
		if value := of(s); value != "" {
			return value
		}
	}
	return ""
}

// Span returns the times of its first and its last step. The gateway's count only where it has no others,
// since they are by another clock and take in the model's time.
func (d *Deed) Span() (start, end time.Time) {
	steps := d.Steps
	start = d.Time
	if own := d.clientsSteps(); len(own) > 0 && len(own) < len(steps) {
		steps = own
		start = own[0].Time
	}
	end = start
	for _, s := range steps {
		if s.Time.Before(start) {
			start = s.Time
		}
		if s.end().After(end) {
			end = s.end()
		}
	}
	return start, end
}

// began returns when a call began. A log event comes at its end, and says how long it took.
func (d *Deed) began() time.Time {
	start, _ := d.Span()
	for _, s := range d.Steps {
		if began := s.Time.Add(-s.duration); s.Kind == record.ToolResult && began.Before(start) {
			start = began
		}
	}
	return start
}

func sortDeeds(deeds []*Deed) {
	slices.SortStableFunc(deeds, func(a, b *Deed) int { return a.Time.Compare(b.Time) })
}

// A Position is a deed's place in a listing.
type Position struct {
	Micros int64 // of its time, since 1970
	Seq    uint64
}

// Start is before every deed.
var Start = Position{Micros: math.MinInt64}

// Compare orders positions.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Micros, other.Micros), cmp.Compare(p.Seq, other.Seq))
}

// Position returns the deed's place.
func (d *Deed) Position() Position { return Position{d.Time.UnixMicro(), d.Steps[0].Seq} }

// PositionOf returns a call's place.
func PositionOf(c *record.Call) Position { return Position{c.Time.UnixMicro(), c.Seqs[0]} }

// Parts returns the other sessions from which the deed got steps. A copy is not among them.
func (d *Deed) Parts() (sessions []string) {
	for _, s := range d.Steps {
		if s.RecordedIn != d.Session && !s.IsCopy {
			sessions = append(sessions, s.RecordedIn)
		}
	}
	return distinct(sessions)
}

// standing orders sources by how close they are to the deed, the closest first.
var standing = map[source.Kind]int{
	source.Unlisted: 0, source.Hook: 1, source.Transcript: 2, source.Telemetry: 3, source.Proxy: 4, source.Gateway: 5,
}

// byStanding orders a party's steps, whatever the order of their arrival was.
func byStanding(a, b *Step) int {
	if a.channel != b.channel {
		return cmp.Compare(standing[a.channel], standing[b.channel])
	}
	return cmp.Or(cmp.Compare(a.Source, b.Source), a.Time.Compare(b.Time), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Seq, b.Seq))
}

// lanesOf splits steps into their lanes, the closest source first.
func lanesOf(steps []*Step) [][]*Step {
	lanes := groupBy(steps, (*Step).lane)
	slices.SortStableFunc(lanes, func(a, b []*Step) int { return byStanding(a[0], b[0]) })
	return lanes
}
