package hook

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A Payload is what a client gave a hook on stdin.
type Payload struct {
	raw     []byte
	members members
	// gates is set if the client waits for the hook to let a tool run. No other event
	// may be blocked: that would erase a prompt, or keep an agent from stopping.
	gates bool
	// Fault is set if it is not one whole JSON object. Its members up to there count.
	Fault error
}

type members map[string]jsontext.Value

var (
	// ErrEmpty is the fault of a payload of which there is nothing to record.
	ErrEmpty = errors.New("there is no payload on stdin; the agent's client runs this command, " +
		"once `deedlog hook install` has set it up")
	errOversized = errors.New("the payload is over the limit of 256 MiB")
)

// Read reads to the end, even past the limit: Codex takes a closed pipe for a failure.
//
// It tells announce whether the payload gates a tool as soon as that is known,
// so that a failure in the midst of a large one ends in the right way.
func Read(in io.Reader, announce func(gates bool)) Payload {
	rest := io.LimitReader(usertext.NewReader(in), source.MaxLine+1)
	start := make([]byte, 4<<10)
	n, _ := rest.Read(start) // an error comes again
	early := parsePayload(start[:n])
	known := early.text("hook_event_name") != ""
	if known {
		announce(early.gates)
	}
	raw, err := io.ReadAll(io.MultiReader(bytes.NewReader(start[:n]), rest))
	p := parsePayload(raw)
	if !known {
		announce(p.gates)
	}
	switch {
	case len(raw) > source.MaxLine:
		_, _ = io.Copy(io.Discard, in) // it is refused either way
		p.raw, p.Fault = nil, errOversized
	case err != nil:
		p.Fault = err
	}
	return p
}

// parsePayload reads a payload member by member, so that a broken one still tells its event.
func parsePayload(raw []byte) Payload {
	p := Payload{raw: bytes.TrimSpace(raw), members: members{}}
	if len(p.raw) == 0 {
		p.Fault = ErrEmpty
		return p
	}
	if err := p.parse(); err != nil {
		p.Fault = errors.New("the payload is broken: " + format.Plain(err).Error())
	}
	p.gates = p.event() == "PreToolUse"
	brokeBeforeEvent := p.event() == "" && p.Fault != nil
	if brokeBeforeEvent {
		p.gates = mentionsGateEvent(p.raw)
	}
	return p
}

func (p Payload) parse() error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(p.raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		end := int(dec.InputOffset())
		p.members[name] = p.raw[end-len(value) : end]
	}
	if _, err := dec.ReadToken(); err != nil || int(dec.InputOffset()) < len(p.raw) {
		return errors.New("more follows its end, and a hook takes one payload")
	}
	return nil
}

// Size is the length of a payload that is within the limit.
func (p Payload) Size() int { return len(p.raw) }

func (p Payload) text(member string) source.Text { return source.As[source.Text](p.members[member]) }

// firstText returns the first of some members that has a text. The clients name one thing in several ways.
func (p Payload) firstText(members ...string) source.Text {
	for _, member := range members {
		if text := p.text(member); text != "" {
			return text
		}
	}
	return ""
}

// firstMember returns the first of some members that is there, or nil.
func (p Payload) firstMember(members ...string) jsontext.Value {
	for _, member := range members {
		if value := p.members[member]; value != nil {
			return value
		}
	}
	return nil
}
