package account

import (
	"cmp"
	"hash/maphash"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// An Event is a step as it is recorded, with what its run says of it.
type Event struct {
	Seq, Run        uint64
	RecordedAt      time.Time
	Actor, Action   string
	Session, Source string
	Meta            []byte // nil if it is erased or withheld
	ErasedBy        uint64
}

// A Step is what one source said at one moment.
type Step struct {
	Seq, Run uint64
	// Time is the source's word, or else RecordedAt.
	Time, RecordedAt time.Time
	Kind             record.Kind
	// RecordedIn is the session of its run. [Build] sets Session to the one under which it is listed.
	RecordedIn, Session string
	Source, Token       string
	// Bare is set if its details are erased or withheld.
	Bare     bool
	ErasedBy uint64

	format.Sender
	Name, CallID, Status, Agent, User string
	Cwd, Host, Program                string
	Paths                             []string
	home                              string // what "~" stands for in the Shape
	Shape                             *record.Shape
	Scan                              *source.Scan
	ExitCode                          *int
	// These three are word for word, whether or not they can be understood.
	StatedTime, StatedDecision, DecidedBy string
	// ListsTools is set for an MCP server's list of tools, and IsMessage for any message of MCP.
	ListsTools, IsMessage bool
	// Tools has the items "HASH NAME" of such a list, and Server its server.
	Tools  []string
	Server string
	// Cause is a client's code for why a session started or ended, or its settings changed.
	Cause string
	// Author is "program" or "agent" for text that stands where a person's prompt does.
	Author string
	// Build sets these. IsCopy says that another session had the step first, and Depth counts the agents above its own.
	IsCopy bool
	Depth  int
	// StartedBy is the agent that started its Agent, if that one has a name.
	StartedBy string

	clues
	digest  uint64 // of the event
	channel source.Kind
	client  *source.Client // nil if the source belongs to none

	// Build sets these too.
	party    party
	joinID   string // the CallID, or what stands in for one
	joined   bool   // it is part of a deed
	isSecond bool   // a better record of it is there
	foldsIn  *Step  // the span of which it is an outer layer
	above    *Step  // the span from which it inherits
}

// Clone returns a copy of a parsed step that [Build] can change, so that one reading serves two accounts.
func (s *Step) Clone() *Step {
	clone := *s
	if s.relayed != nil {
		clone.relayed = new(*s.relayed)
	}
	return &clone
}

// clues are what only the joining needs.
type clues struct {
	sourceID, parentID, promptID, requestID, responseID string
	conversation, forkedFrom, copyOf, parentSession     string
	service, subagent                                   string
	// model is that of a step with counts, innerTool that of the call at which a script stopped, and process that of a command that goes on.
	model, innerTool, process         string
	replaces                          record.Kind
	duration                          time.Duration
	tokens                            tokens
	isWrapper, isAgentSpan, isMCPSpan bool
	commitsToInput, commitsToCommand  bool
	// A background result ends a call whose launch has a result of its own.
	isBackground bool
	// A stand-in counts only where the client's log events are missing, and a step from a progress line only where its original is.
	isStandIn, isFromProgress bool
	// A decision that a hook has read in a transcript may be about a call of the session from which that was copied.
	isReadByHook bool

	// These two are set where a client's hooks name no call.
	inputTag, installation string

	version, commandMAC string
	cdMACs              []string
	// isOfJob is set for a step of a CI job's token, and isLate for one that has waited in a spool.
	isOfJob, isLate bool
	// relayed is nil unless the step is the gateway's.
	relayed *relayed
}

// stored is a step's meta. Attrs are free in form, so one of another type counts as absent.
type stored struct {
	Time    source.Text                `json:"time"`
	Owner   source.Text                `json:"owner"`
	Relay   source.Flag                `json:"relay"`
	Gateway source.Text                `json:"gateway"`
	MAC     source.Text                `json:"command_mac"`
	CdMACs  jsontext.Value             `json:"cd_macs"`
	CI      source.Flag                `json:"ci"`
	Name    source.Text                `json:"name"`
	CallID  source.Text                `json:"call_id"`
	Status  source.Text                `json:"status"`
	Agent   source.Text                `json:"agent"`
	User    source.Text                `json:"user"`
	Attrs   source.Object[storedAttrs] `json:"attrs"`
	Content source.Object[struct {
		Input   present `json:"input"`
		Command present `json:"command"`
	}] `json:"content"`
}

type storedAttrs struct {
	Cwd      source.Text    `json:"cwd"`
	Host     source.Text    `json:"host"`
	Home     source.Text    `json:"home"`
	Program  source.Text    `json:"program"`
	Paths    jsontext.Value `json:"paths"`
	ExitCode jsontext.Value `json:"exit_code"`
	Shape    jsontext.Value `json:"shape"`
	Scan     jsontext.Value `json:"scan"`
	Tools    jsontext.Value `json:"tools"`
	Server   source.Text    `json:"server"`
	Cause    source.Text    `json:"cause"`
	Message  present        `json:"message"`
	Author   source.Text    `json:"author"`

	SourceID       source.Text    `json:"source_id"`
	ParentID       source.Text    `json:"parent_id"`
	PromptID       source.Text    `json:"prompt_id"`
	TurnID         source.Text    `json:"turn_id"`
	RequestID      source.Text    `json:"request_id"`
	ResponseID     source.Text    `json:"response_id"`
	Conversation   source.Text    `json:"conversation"`
	ForkedFrom     source.Text    `json:"forked_from"`
	CopyOf         source.Text    `json:"copy_of"`
	ParentSession  source.Text    `json:"parent_session"`
	Service        source.Text    `json:"service"`
	Subagent       source.Text    `json:"subagent"`
	Client         source.Text    `json:"client"`
	Decision       source.Text    `json:"decision"`
	DecidedBy      source.Text    `json:"decided_by"`
	Replaces       source.Text    `json:"replaces"`
	Wrapper        source.Flag    `json:"wrapper"`
	Background     source.Flag    `json:"background"`
	StandIn        source.Flag    `json:"stand_in"`
	FromProgress   source.Flag    `json:"from_progress"`
	FromTranscript source.Flag    `json:"from_transcript"`
	Model          source.Text    `json:"model"`
	Tool           source.Text    `json:"tool"`
	ProcessID      jsontext.Value `json:"process_id"`
	Operation      source.Text    `json:"operation"`
	Duration       count          `json:"duration_ms"`
	Version        source.Text    `json:"client_version"`
	Late           source.Flag    `json:"late"`
	InputTag       source.Text    `json:"input_tag"`
	Installation   source.Text    `json:"installation"`
	relayed

	Input         count       `json:"input_tokens"`
	Output        count       `json:"output_tokens"`
	MessageOutput count       `json:"message_output_tokens"`
	CacheRead     count       `json:"cache_read_tokens"`
	CacheCreation count       `json:"cache_creation_tokens"`
	ExcludesCache source.Flag `json:"input_excludes_cache"`
}

// present is set if a member is there.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// A count is a whole number below 2^32, so that no sum overflows.
type count uint64

func (c *count) UnmarshalJSON(raw []byte) error {
	if n, err := strconv.ParseUint(string(raw), 10, 32); err == nil {
		*c = count(n)
	}
	return nil
}

// Parse reads a step.
func Parse(e Event) *Step {
	s := &Step{
		Seq:        e.Seq,
		Run:        e.Run,
		Time:       e.RecordedAt,
		RecordedAt: e.RecordedAt,
		Kind:       record.Kind(strings.TrimPrefix(e.Action, format.RunPrefix)),
		RecordedIn: e.Session,
		Session:    e.Session,
		Source:     e.Source,
		Token:      format.TokenOf(e.Actor),
		ErasedBy:   e.ErasedBy,
		channel:    source.KindOf(e.Source),
	}
	s.client, _ = source.ClientOf(e.Source)
	s.digest = e.digest()
	var meta stored
	if e.Meta == nil || source.Decode(e.Meta, &meta) != nil {
		s.Bare = true
		return s
	}
	s.StatedTime = string(meta.Time)
	if own, err := time.Parse(time.RFC3339, s.StatedTime); err == nil {
		s.Time = own.UTC()
	}
	s.Sender = format.Sender{Owner: string(meta.Owner), Relay: bool(meta.Relay)}
	s.Name = string(meta.Name)
	s.CallID = string(meta.CallID)
	s.joinID = s.CallID
	s.Status = string(meta.Status)
	s.Agent = string(meta.Agent)
	s.User = strings.TrimSpace(string(meta.User))
	s.commitsToInput = bool(meta.Content.Of.Input || meta.Content.Of.Command)
	s.commitsToCommand = bool(meta.Content.Of.Command)
	s.commandMAC = string(meta.MAC)
	if meta.CdMACs != nil {
		s.cdMACs = source.As[[]string](meta.CdMACs)
	}
	s.isOfJob = bool(meta.CI)
	s.takeMark(meta.Gateway != "", &meta.Attrs.Of)
	s.takeAttrs(&meta.Attrs.Of)
	return s
}

func (s *Step) takeAttrs(a *storedAttrs) {
	s.Cwd = string(a.Cwd)
	s.Host = string(a.Host)
	s.home = string(a.Home)
	s.Program = string(a.Program)
	if a.Paths != nil {
		s.Paths = source.As[[]string](a.Paths)
	}
	if a.ExitCode != nil {
		if code, err := strconv.Atoi(string(a.ExitCode)); err == nil {
			s.ExitCode = &code
		}
	}
	if a.Shape != nil {
		s.Shape = decoded[record.Shape](a.Shape)
	}
	if a.Scan != nil {
		s.Scan = decoded[source.Scan](a.Scan)
	}
	s.ListsTools = a.Tools != nil
	if s.ListsTools && s.channel == source.Proxy {
		s.Tools = source.As[[]string](a.Tools)
		s.Server = string(a.Server)
	}
	s.Cause = string(a.Cause)
	s.IsMessage = bool(a.Message) && s.channel == source.Proxy
	s.Author = string(a.Author)

	s.sourceID = string(a.SourceID)
	s.parentID = string(a.ParentID)
	s.promptID = string(cmp.Or(a.PromptID, a.TurnID))
	s.requestID = string(a.RequestID)
	s.responseID = string(a.ResponseID)
	s.conversation = string(a.Conversation)
	s.forkedFrom = string(a.ForkedFrom)
	s.copyOf = string(a.CopyOf)
	s.parentSession = string(a.ParentSession)
	s.service = string(cmp.Or(a.Service, a.Client))
	s.subagent = string(a.Subagent)
	s.StatedDecision = string(a.Decision)
	s.DecidedBy = string(a.DecidedBy)
	s.replaces = record.Kind(a.Replaces)
	s.isWrapper = bool(a.Wrapper)
	s.isAgentSpan = strings.EqualFold(string(a.Operation), "agent") || a.Operation == "invoke_agent"
	s.isMCPSpan = a.Operation == "tools/call"
	s.isBackground = bool(a.Background) && s.isOf(source.Claude)
	s.isStandIn = bool(a.StandIn)
	s.isFromProgress = bool(a.FromProgress)
	s.isReadByHook = bool(a.FromTranscript) && s.channel == source.Hook
	s.isLate = bool(a.Late)
	if s.client != nil && s.client.LacksCallIDs {
		s.inputTag = string(a.InputTag)
		s.installation = string(a.Installation)
	}
	// Such a hook passes on much of a turn. That is the transcript's word, and joins as that does.
	if s.isReadByHook && s.client.LacksCallIDs {
		s.isReadByHook = false
		s.channel = source.Transcript
		s.installation = passedOn
	}
	s.version = string(a.Version)
	s.model = string(a.Model)
	s.innerTool = string(a.Tool)
	s.process = string(a.ProcessID)
	s.duration = time.Duration(a.Duration) * time.Millisecond
	s.tokens = s.tokensIn(a)
}

// passedOn is the installation of the steps that a hook has passed on from a transcript. A result among them stands for its call too.
const passedOn = "transcript"

// decoded returns nil for an attr of another form, as a library's user may have given under that name.
func decoded[T any](attr jsontext.Value) *T {
	value := new(T)
	if attr.Kind() != '{' || source.Decode(attr, value) != nil {
		return nil
	}
	return value
}

// isOf reports whether the step is from a source of the client with this name.
func (s *Step) isOf(client string) bool { return s.client != nil && s.client.Name == client }

// IsSpan reports whether the step is a span of a trace.
func (s *Step) IsSpan() bool { return s.Source == source.OTLP && s.sourceID != "" }

// end returns when a span ended, and the time of any other step.
func (s *Step) end() time.Time {
	if s.IsSpan() {
		return s.Time.Add(s.duration)
	}
	return s.Time
}

var digestSeed = sync.OnceValue(maphash.MakeSeed)

// digest differs for events that would give different steps.
func (e Event) digest() uint64 {
	type content struct {
		seq, run, meta                 uint64
		recordedAt                     int64
		actor, action, session, source string
	}
	meta := maphash.Bytes(digestSeed(), e.Meta)
	return maphash.Comparable(digestSeed(), content{e.Seq, e.Run, meta, e.RecordedAt.UnixNano(), e.Actor, e.Action, e.Session, e.Source})
}

// WasParsedFrom reports whether the step was made of this event, which ties a later check of the event to what is shown of it.
func (s *Step) WasParsedFrom(e Event) bool { return s.digest == e.digest() }
