package claude

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

type (
	text          = source.Text
	flag          = source.Flag
	object[T any] = source.Object[T]
)

// A line is the part of a transcript's line that steps are made from.
type line struct {
	Type       text `json:"type"`
	Subtype    text `json:"subtype"`
	UUID       text `json:"uuid"`
	ParentUUID text `json:"parentUuid"`
	Session    text `json:"sessionId"`
	Cwd        text `json:"cwd"`
	Agent      text `json:"agentId"`
	Request    text `json:"requestId"`
	Prompt     text `json:"promptId"`
	Mode       text `json:"permissionMode"`
	Queued     text `json:"content"`
	Version    text `json:"version"`

	PromptSource   text `json:"promptSource"`
	TurnOrigin     text `json:"turnOrigin"`
	ScheduledTask  text `json:"scheduledTaskId"`
	RequestedModel text `json:"requestedModel"`
	AdvisorModel   text `json:"advisorModel"`

	Timestamp source.Time `json:"timestamp"`

	Sidechain      flag `json:"isSidechain"`
	Meta           flag `json:"isMeta"`
	CompactSummary flag `json:"isCompactSummary"`
	APIError       flag `json:"isApiErrorMessage"`

	Origin     object[origin]     `json:"origin"`
	Message    object[message]    `json:"message"`
	Attachment object[attachment] `json:"attachment"`
	Fork       object[fork]       `json:"forkedFrom"`
	Progress   object[progress]   `json:"data"`

	resultNotes

	raw        []byte
	fallbackID string
	// isRepeated is set for a subagent's line within a progress line. It has no raw bytes of its own.
	isRepeated bool
}

// resultNotes is what a line says about the tool's result in it.
type resultNotes struct {
	Result         object[toolDetail] `json:"toolUseResult"`
	Permission     object[permission] `json:"permissionDecision"`
	Denial         text               `json:"toolDenialKind"`
	DeniedAfterRun flag               `json:"toolDenialAfterRun"`
	Entrypoint     text               `json:"entrypoint"`
}

type permission struct {
	Decision text `json:"decision"`
	Source   text `json:"source"`
	Reason   text `json:"reasonType"`
}

type fork struct {
	Session text `json:"sessionId"`
	Line    text `json:"messageUuid"`
}

type progress struct {
	Agent   text          `json:"agentId"`
	Message object[*line] `json:"message"`
}

type origin struct {
	Kind text `json:"kind"`
}

func (o origin) mayBeHuman() bool { return o.Kind == "" || o.Kind == "human" }

type message struct {
	ID      text           `json:"id"`
	Model   text           `json:"model"`
	Content jsontext.Value `json:"content"`
	Usage   object[usage]  `json:"usage"`
}

type usage struct {
	figures
	Iterations jsontext.Value `json:"iterations"`
}

type iteration struct {
	figures
	Type  text `json:"type"`
	Model text `json:"model"`
}

type figures struct {
	Input         source.Number       `json:"input_tokens"`
	Output        source.Number       `json:"output_tokens"`
	CacheRead     source.Number       `json:"cache_read_input_tokens"`
	CacheCreation source.Number       `json:"cache_creation_input_tokens"`
	CacheWrites   object[cacheWrites] `json:"cache_creation"`
}

type cacheWrites struct {
	Minutes source.Number `json:"ephemeral_5m_input_tokens"`
	Hour    source.Number `json:"ephemeral_1h_input_tokens"`
}

type attachment struct {
	Type   text           `json:"type"`
	Prompt jsontext.Value `json:"prompt"`
	Mode   text           `json:"commandMode"`
	Meta   flag           `json:"isMeta"`
	Origin object[origin] `json:"origin"`
	Task   text           `json:"taskId"`
	Status text           `json:"status"`
}

type toolDetail struct {
	Agent       text      `json:"agentId"`
	AgentType   text      `json:"agentType"`
	Status      text      `json:"status"`
	Interrupted flag      `json:"interrupted"`
	SavedTo     text      `json:"persistedOutputPath"`
	Stdout      isPresent `json:"stdout"`

	BackgroundTask text         `json:"backgroundTaskId"`
	LaunchedTask   text         `json:"taskId"`
	Shell          text         `json:"shellId"`
	StoppedTask    text         `json:"task_id"`
	StoppedShell   text         `json:"shell_id"`
	Task           object[task] `json:"task"`
}

type task struct {
	ID     text `json:"task_id"`
	Status text `json:"status"`
}

// isPresent notes that a member is there, without a copy of its value.
type isPresent bool

func (p *isPresent) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// A block is one element of a message's content.
type block struct {
	Type    text           `json:"type"`
	Text    text           `json:"text"`
	ID      text           `json:"id"`
	Name    text           `json:"name"`
	Input   jsontext.Value `json:"input"`
	CallID  text           `json:"tool_use_id"`
	Content jsontext.Value `json:"content"`
	IsError flag           `json:"is_error"`
}

// blocks reads content that is either a list of blocks or one string.
func blocks(content jsontext.Value) []block {
	var whole text
	if content.Kind() == '"' && source.Decode(content, &whole) == nil {
		return []block{{Type: "text", Text: whole}}
	}
	list := source.As[[]object[block]](content)
	all := make([]block, len(list))
	for i, b := range list {
		all[i] = b.Of
	}
	return all
}

func firstText(content []block) string {
	for _, b := range content {
		if b.Type == "text" {
			return string(b.Text)
		}
	}
	return ""
}
