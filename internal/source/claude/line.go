package claude

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A line is the part of a transcript's line that steps are made from. The format
// has no schema and changes often, so a member of an unexpected type counts as
// absent and does not cost the line.
type line struct {
	Type       text `json:"type"`
	Subtype    text `json:"subtype"`
	UUID       text `json:"uuid"`
	ParentUUID text `json:"parentUuid"`
	Session    text `json:"sessionId"`
	Timestamp  text `json:"timestamp"`
	Cwd        text `json:"cwd"`
	Agent      text `json:"agentId"`
	Request    text `json:"requestId"`
	Permission text `json:"permissionMode"`

	Sidechain      flag `json:"isSidechain"`
	Meta           flag `json:"isMeta"`
	CompactSummary flag `json:"isCompactSummary"`
	APIError       flag `json:"isApiErrorMessage"`

	Origin     object[origin]     `json:"origin"`
	Message    object[message]    `json:"message"`
	Attachment object[attachment] `json:"attachment"`
	Result     object[toolDetail] `json:"toolUseResult"`

	raw        []byte
	fallbackID string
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
	Input         count `json:"input_tokens"`
	Output        count `json:"output_tokens"`
	CacheRead     count `json:"cache_read_input_tokens"`
	CacheCreation count `json:"cache_creation_input_tokens"`
}

type attachment struct {
	Type   text           `json:"type"`
	Prompt jsontext.Value `json:"prompt"`
	Mode   text           `json:"commandMode"`
	Meta   flag           `json:"isMeta"`
	Origin object[origin] `json:"origin"`
}

type toolDetail struct {
	Agent     text `json:"agentId"`
	AgentType text `json:"agentType"`
	Status    text `json:"status"`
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

type toolInput struct {
	Command      text `json:"command"`
	FilePath     text `json:"file_path"`
	NotebookPath text `json:"notebook_path"`
	Path         text `json:"path"`
}

// decode accepts the lone surrogates and repeated keys that real transcripts have.
func decode(raw []byte, v any) error {
	return json.Unmarshal(raw, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// blocks reads content that is either a list of blocks or one string.
func blocks(content jsontext.Value) []block {
	var whole text
	if content.Kind() == '"' && decode(content, &whole) == nil {
		return []block{{Type: "text", Text: whole}}
	}
	var list []object[block]
	_ = decode(content, &list) // any other content has no blocks
	all := make([]block, len(list))
	for i, b := range list {
		all[i] = b.of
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

func (l *line) time() time.Time {
	t, err := time.Parse(time.RFC3339, string(l.Timestamp))
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return time.Time{}
	}
	return t
}

// text is a string. One that is ill formed gets an invalid byte at its end, so
// that it is marked as cleaned if it is used as a name.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		s, err := jsontext.AppendUnquote(nil, raw)
		if *t = text(s); err != nil {
			*t += illFormed
		}
	}
	return nil
}

const illFormed = "\xff"

type flag bool

func (f *flag) UnmarshalJSON(raw []byte) error {
	*f = string(raw) == "true"
	return nil
}

type count uint32

func (c *count) UnmarshalJSON(raw []byte) error {
	if n, err := strconv.ParseUint(string(raw), 10, 32); err == nil {
		*c = count(n)
	}
	return nil
}

type object[T any] struct{ of T }

func (o *object[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, &o.of)
}
