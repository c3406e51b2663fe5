package gemini

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

// A line is a header, a message or a change.
type line struct {
	// Of a header. A chat of the former kind, and a change, may also have the messages.
	Session     text           `json:"sessionId"`
	ProjectHash text           `json:"projectHash"`
	Kind        text           `json:"kind"`
	StartTime   source.Time    `json:"startTime"`
	Directories jsontext.Value `json:"directories"`
	Messages    jsontext.Value `json:"messages"`

	// Of a message.
	ID        text           `json:"id"`
	Type      text           `json:"type"`
	Timestamp source.Time    `json:"timestamp"`
	Content   jsontext.Value `json:"content"`
	Model     text           `json:"model"`
	Tokens    jsontext.Value `json:"tokens"`
	ToolCalls jsontext.Value `json:"toolCalls"`

	// Of a change.
	Set      jsontext.Value `json:"$set"`
	RewindTo text           `json:"$rewindTo"`
}

type tokens struct {
	Input    source.Number `json:"input"`
	Output   source.Number `json:"output"`
	Cached   source.Number `json:"cached"`
	ForTools source.Number `json:"tool"`
	Thoughts source.Number `json:"thoughts"`
}

type toolCall struct {
	ID       text           `json:"id"`
	Name     text           `json:"name"`
	Args     jsontext.Value `json:"args"`
	Result   jsontext.Value `json:"result"`
	Shown    text           `json:"resultDisplay"`
	Status   text           `json:"status"`
	End      source.Time    `json:"timestamp"`
	Subagent text           `json:"agentId"`
}

// A part is one element of a message's content, or of a tool's result.
type part struct {
	Text     text `json:"text"`
	Response object[struct {
		Name text `json:"name"`
		Body object[struct {
			Output text `json:"output"`
			Error  text `json:"error"`
		}] `json:"response"`
	}] `json:"functionResponse"`
}

// partsOf reads content that is a string, a part, or a list of those.
func partsOf(content jsontext.Value) []part {
	items := []jsontext.Value{content}
	if content.Kind() == '[' {
		items = source.As[[]jsontext.Value](content)
	}
	parts := make([]part, len(items))
	for i, item := range items {
		parts[i] = source.As[object[part]](item).Of
		if item.Kind() == '"' {
			parts[i].Text = source.As[text](item)
		}
	}
	return parts
}

// text returns the first text of a message.
func (l *line) text() string {
	for _, p := range partsOf(l.Content) {
		if p.Text != "" {
			return p.Text.Plain()
		}
	}
	return ""
}
