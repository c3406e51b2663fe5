package opencode

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/history"
)

type (
	text          = source.Text
	object[T any] = source.Object[T]
)

type session struct {
	ID        text          `json:"id"`
	Parent    text          `json:"parentID"`
	Directory text          `json:"directory"`
	Version   text          `json:"version"`
	Time      object[times] `json:"time"`

	root text
}

type times struct {
	Created   millis `json:"created"`
	Completed millis `json:"completed"`
	Start     millis `json:"start"`
	End       millis `json:"end"`
}

// millis is a time in milliseconds since 1970.
type millis struct{ source.Time }

func (m *millis) UnmarshalJSON(raw []byte) error {
	n, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), 64)
	if at := timeAt(n); err == nil && !at.IsZero() {
		m.Time = source.Time{At: at}
		return nil
	}
	return m.Time.UnmarshalJSON(raw)
}

// timeAt returns the zero time unless the milliseconds are within the years 1970 to 9999.
func timeAt(milliseconds float64) time.Time {
	const year10000 = 253402300800000
	if 0 < milliseconds && milliseconds < year10000 {
		return time.UnixMilli(int64(milliseconds)).UTC()
	}
	return time.Time{}
}

// timeInID returns when an id such as msg_2d62f14fb001... was made. It has only the lower 36 bits
// of the milliseconds, so this is the time with those bits that is nearest to another.
func timeInID(id text, near time.Time) (_ time.Time, isKnown bool) {
	const digits, unused = 9, 64 - 36
	_, rest, _ := strings.Cut(string(id), "_")
	if len(rest) < digits {
		return time.Time{}, false
	}
	low, err := strconv.ParseInt(rest[:digits], 16, 64)
	later := (low - near.UnixMilli()) << unused >> unused
	at := timeAt(float64(near.UnixMilli() + later))
	return at, err == nil && !at.IsZero()
}

type message struct {
	Reply
	Role    text `json:"role"`
	Agent   text `json:"agent"`
	Answers text `json:"parentID"`
	Path    object[struct {
		Cwd text `json:"cwd"`
	}] `json:"path"`

	// counts is the member "tokens" as it is written. raw is kept only if it cannot be read.
	counts, raw []byte
	parts       []*part
	// revertedBy is the id of the event by which OpenCode removed the message, if it did.
	revertedBy text
}

func parseMessage(id text, raw []byte) *message {
	raw = compact(raw)
	m := new(message)
	if source.Decode(raw, m) != nil || m.Role == "" {
		m = &message{raw: raw}
	}
	m.ID = id
	m.counts = source.As[struct {
		Tokens jsontext.Value `json:"tokens"`
	}](raw).Tokens
	return m
}

func sortMessages(messages []*message) {
	slices.SortFunc(messages, func(a, b *message) int {
		return cmp.Or(a.Time.Of.Created.At.Compare(b.Time.Of.Created.At), cmp.Compare(a.ID, b.ID))
	})
}

type part struct {
	Type        text           `json:"type"`
	Text        jsontext.Value `json:"text"`
	IsSynthetic source.Flag    `json:"synthetic"`
	IsIgnored   source.Flag    `json:"ignored"`
	IsAutomatic source.Flag    `json:"auto"`
	Overflowed  source.Flag    `json:"overflow"`
	Tool        jsontext.Value `json:"tool"`
	CallID      jsontext.Value `json:"callID"`
	State       object[struct {
		ToolState
		Time object[times] `json:"time"`
	}] `json:"state"`

	id  text
	raw []byte
	// stored is when the part was first written, if that is known.
	stored time.Time
}

// parsePart returns a part with no type if it cannot be read.
func parsePart(id text, raw []byte) *part {
	raw = compact(raw)
	p := new(part)
	if source.Decode(raw, p) != nil {
		p = new(part)
	}
	p.id, p.raw = id, raw
	return p
}

// compact makes a value from one of the former files, which are indented, the same as in the database.
func compact(raw []byte) []byte {
	value := jsontext.Value(raw)
	if !bytes.Contains(raw, []byte("\n")) || value.Compact() != nil {
		return raw
	}
	return value
}

// listOf returns a JSON array of values, in which null stands for an absent one. It is in canonical
// form, since OpenCode's log of events has the members of an object in another order than its tables.
func listOf(values ...[]byte) []byte {
	for i, value := range values {
		if value == nil {
			values[i] = []byte("null")
		}
	}
	return history.Canonical(slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]")))
}
