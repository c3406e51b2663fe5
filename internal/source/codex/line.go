package codex

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

// A line is a rollout's line, in the envelope that the older layout lacks.
type line struct {
	Timestamp  source.Time    `json:"timestamp"`
	Type       text           `json:"type"`
	Payload    jsontext.Value `json:"payload"`
	RecordType text           `json:"record_type"`

	number int // in the file
	raw    []byte
	bare   bool
	item   item
}

// An item has the members of every sort of payload that steps are made from.
type item struct {
	Type text `json:"type"`
	ID   text `json:"id"`

	// Of session_meta, turn_context and task_started.
	Session    text           `json:"session_id"`
	ForkedFrom text           `json:"forked_from_id"`
	Parent     text           `json:"parent_thread_id"`
	Version    text           `json:"cli_version"`
	StartedFor text           `json:"thread_source"`
	Origin     object[origin] `json:"source"`
	Base       object[base]   `json:"history_base"`
	Turn       text           `json:"turn_id"`
	Cwd        text           `json:"cwd"`
	Model      text           `json:"model"`
	Approval   text           `json:"approval_policy"`

	// Of messages.
	Role    text           `json:"role"`
	Content jsontext.Value `json:"content"`
	Message jsontext.Value `json:"message"`
	Item    jsontext.Value `json:"item"`

	// Of calls and their results.
	Name      text           `json:"name"`
	Namespace text           `json:"namespace"`
	CallID    text           `json:"call_id"`
	Status    text           `json:"status"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`
	Action    jsontext.Value `json:"action"`
	Output    jsontext.Value `json:"output"`

	// Of token_usage_record and token_count.
	Thread   text          `json:"thread_id"`
	Response text          `json:"response_id"`
	Usage    object[usage] `json:"usage"`
	Info     object[struct {
		Last  object[usage]  `json:"last_token_usage"`
		Total jsontext.Value `json:"total_token_usage"`
	}] `json:"info"`
}

// A base is where the history lies that a file goes on from.
type base struct {
	Thread text `json:"thread_id"`
}

type origin struct {
	Subagent jsontext.Value `json:"subagent"`
	Internal jsontext.Value `json:"internal"`
}

func (o origin) parent() text {
	return source.As[struct {
		Spawn struct {
			Parent text `json:"parent_thread_id"`
		} `json:"thread_spawn"`
	}](o.Subagent).Spawn.Parent
}

type usage struct {
	Input      source.Number `json:"input_tokens"`
	Output     source.Number `json:"output_tokens"`
	CacheRead  source.Number `json:"cached_input_tokens"`
	CacheWrite source.Number `json:"cache_write_input_tokens"`
}

// count gives a step the counts. Input includes what was read from the cache and written to it.
func (u usage) count(s *source.Step) {
	counts := source.Counts(s, map[string]source.Number{
		"input_tokens":          u.Input,
		"output_tokens":         u.Output,
		"cache_read_tokens":     u.CacheRead,
		"cache_creation_tokens": u.CacheWrite,
	})
	for attr, n := range counts {
		s.Attrs[attr] = n
	}
}

func (u usage) isZero() bool { return u.Input.IsZero() && u.Output.IsZero() && u.CacheRead.IsZero() }

// parse returns nil for a line that is no rollout's.
func parse(raw []byte) *line {
	l := &line{raw: raw}
	if source.Decode(raw, l) != nil {
		return nil
	}
	l.bare = l.Payload == nil
	if l.bare {
		l.Payload = raw
	}
	l.item = source.As[item](l.Payload)
	switch {
	case l.bare && l.RecordType != "":
		l.Type = "world_state"
	case l.bare && l.Type != "":
		l.Type = "response_item"
	case l.bare && l.item.ID != "" && !l.Timestamp.At.IsZero():
		l.Type = "session_meta"
	case l.Type == "":
		return nil
	}
	return l
}

// IsHeader reports whether a file with this first line is a rollout.
func IsHeader(raw []byte) bool {
	l := parse(raw)
	if l == nil || l.Type != "session_meta" || l.item.ID == "" {
		return false
	}
	if !l.bare {
		return true
	}
	// Many other logs have an id and a timestamp.
	members := source.As[map[string]jsontext.Value](l.Payload)
	hasNothingElse := len(members) == 2 && isUUID(l.item.ID)
	return hasNothingElse || members["instructions"] != nil || members["git"] != nil
}

// IsHeaderLabel reports whether a step with this name, or a subagent's with this status,
// is made from a file's first line.
func IsHeaderLabel(label string) bool {
	return label == "session_meta" || label == "session_continued" || label == "started"
}

func isUUID(id text) bool { return len(id) == 36 && strings.Count(string(id), "-") == 4 }

// words returns the text of content that is one string or a list of parts.
func words(content jsontext.Value) string {
	all := source.As[text](content)
	for _, part := range source.As[[]object[struct {
		Text text `json:"text"`
	}]](content) {
		all += part.Of.Text
	}
	return string(all)
}
