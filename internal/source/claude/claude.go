// Package claude turns Claude Code transcripts into steps. docs/reference/import.md says
// which lines become which steps, and which bytes each step commits to.
package claude

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

const (
	// A model's message is spread over several lines, perhaps with others in
	// between. Steps are held back this far, so that it becomes one step.
	windowSteps = 256
	windowBytes = 64 << 20
	// sniffLines is how far to look for a line that only a transcript has.
	sniffLines = 100
)

// ErrOtherFormat is returned by a reader that has emitted nothing, because its
// input is no transcript.
var ErrOtherFormat = errors.New("not a Claude Code transcript")

// NewReader returns a reader that passes a transcript's steps to emit, in the
// order of the file.
func NewReader(emit func(source.Step) error) source.FileReader {
	return &reader{emit: emit, tools: map[text]text{}, repeats: map[[32]byte]int{}, replies: map[replyID]*reply{}}
}

func (r *reader) Line(l usertext.Line) error {
	r.read(l)
	if !r.isRecognised() {
		if len(r.held) > sniffLines || r.heldBytes > source.MaxLine {
			return ErrOtherFormat
		}
		return nil
	}
	for len(r.held) > windowSteps || r.heldBytes > windowBytes {
		if err := r.release(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) End() (source.Report, error) {
	if !r.isRecognised() && len(r.held) > 0 {
		return source.Report{}, ErrOtherFormat
	}
	r.report.Session = r.session
	for len(r.held) > 0 {
		if err := r.release(); err != nil {
			return r.report, err
		}
	}
	return r.report, nil
}

// isRecognised reports whether the input is known to be a transcript.
func (r *reader) isRecognised() bool { return r.session != "" }

type reader struct {
	emit   func(source.Step) error
	report source.Report

	lineNumber int
	session    string // the last one named; empty until the input is recognised
	held       []*heldStep
	heldBytes  int

	tools   map[text]text    // the names of the calls that await a result
	repeats map[[32]byte]int // how often each line with no id of its own has occurred
	replies map[replyID]*reply
}

type heldStep struct {
	source.Step
	size  int
	reply *reply // of which this is the llm_call
}

// bookkeeping lists the types of line that are no deed of the agent or its user.
var bookkeeping = []text{
	"summary", "file-history-snapshot", "queue-operation", "progress", "permission-mode", "mode",
	"last-prompt", "ai-title", "custom-title", "agent-name", "worktree-state",
}

var conversation = []text{"user", "assistant", "system", "attachment"}

func (r *reader) read(in usertext.Line) {
	r.lineNumber = in.Number
	if in.TooLong {
		r.report.TooLong = append(r.report.TooLong, in.Number)
		r.add(&line{}, "", record.Other, "oversized_line").Content = nil
		return
	}
	l := &line{raw: in.Text}
	err := source.Decode(in.Text, l)
	if err == nil && r.accept(l) {
		return
	}
	isCutFirstLine := len(r.held) == 0 && errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && in.Unterminated && (r.isRecognised() || isCutFirstLine) {
		r.report.Unfinished = in.Number
		return
	}
	broken, whole := splitTorn(in.Text)
	r.report.Unparsed = append(r.report.Unparsed, in.Number)
	r.add(&line{raw: broken}, "", record.Other, "unparsed_line").Status = "error"
	if whole != nil {
		r.accept(whole)
	}
}

// accept makes the steps of a line that parsed, if it is a transcript's. A file
// is a transcript from the first such line that names a session.
func (r *reader) accept(l *line) bool {
	isBookkeeping := slices.Contains(bookkeeping, l.Type)
	hasTypeAndID := l.Type != "" && l.UUID != ""
	fitsTranscript := isBookkeeping || slices.Contains(conversation, l.Type) || hasTypeAndID
	if !r.isRecognised() && l.Session != "" && fitsTranscript {
		r.session = string(l.Session)
		for _, s := range r.held {
			s.Session = r.session
		}
	}
	if !r.isRecognised() || l.Type == "" {
		return isBookkeeping
	}
	r.session = cmp.Or(string(l.Session), r.session)
	if isBookkeeping {
		return true
	}
	before := len(r.held)
	r.convert(l)
	for _, s := range r.held[before:] {
		r.report.NoteValues(r.lineNumber, l.Timestamp, &s.Step)
	}
	return true
}

// splitTorn finds the record that a client wrote straight after one that a crash
// had cut off, so that both are on one line.
func splitTorn(text []byte) (broken []byte, whole *line) {
	const start, tries = `{"parentUuid":`, 4
	at := 0
	for range tries {
		i := bytes.Index(text[at+1:], []byte(start))
		if i < 0 {
			break
		}
		at += 1 + i
		l := &line{raw: text[at:]}
		err := source.Decode(l.raw, l)
		if err == nil && l.Type != "" && l.UUID != "" && l.Session != "" {
			return text[:at], l
		}
	}
	return text, nil
}

// add holds a new step of a line. part tells the line's steps apart.
func (r *reader) add(l *line, part string, kind record.Kind, name text) *heldStep {
	s := &heldStep{Step: source.NewStep(kind, name), size: len(l.raw)}
	s.Source = source.ClaudeTranscript
	s.Session = r.session
	s.Key = r.identity(l) + "/" + part
	s.Agent = string(l.Agent)
	s.Content["source"] = l.raw
	if l.Sidechain {
		s.Agent = cmp.Or(s.Agent, "sidechain")
	}
	s.SetTime(l.Timestamp)
	s.Set("cwd", l.Cwd)
	s.Set("source_id", l.UUID)
	r.held = append(r.held, s)
	r.heldBytes += s.size
	return s
}

// identity returns a line's uuid. A line without one is known by its bytes, and
// by how often they have occurred in the file.
func (r *reader) identity(l *line) string {
	if l.UUID == "" && l.fallbackID == "" {
		sum := sha256.Sum256(l.raw)
		r.repeats[sum]++
		l.fallbackID = fmt.Sprintf("%x#%d", sum, r.repeats[sum])
	}
	return cmp.Or(string(l.UUID), l.fallbackID)
}

// release emits the oldest step that is held.
func (r *reader) release() error {
	s := r.held[0]
	r.held[0] = nil // so that its memory can be freed
	r.held = r.held[1:]
	r.heldBytes -= s.size
	if s.reply != nil && r.replies[s.reply.id] == s.reply {
		delete(r.replies, s.reply.id)
	}
	return s.Emit(r.emit)
}
