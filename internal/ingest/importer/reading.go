package importer

import (
	"crypto/sha256"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/codex"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/record"
)

// A thread is the part of a session that a client keeps in one file: the main
// conversation, or a subagent's.
type thread struct {
	sessionID
	agent string
}

// A reading is what one file holds of one thread.
type reading struct {
	path string
	thread
	steps []seenStep // in the order of the file
	// anyKnown is set if some step was recorded before this file was read.
	anyKnown bool
	// isCopy is set if the file is another thread's, and only repeats some of this one.
	isCopy bool
	// incomplete is set if the file could not be read to its end, or has a step that the
	// ledger knows and does not show to this sender. What seems to be missing may then be there.
	incomplete bool
	// rewound lists where the file says that its client has cut it back.
	rewound []gap
}

// A gap is the steps between two seqs.
type gap struct{ after, before uint64 }

// A seenStep is a file's step, set against the recorded step that has its key.
type seenStep struct {
	seq      uint64
	likeness likeness
	// digest is the start of a hash of a line that is not as recorded.
	digest [8]byte
}

type likeness byte

const (
	sameLine    likeness = iota
	migrated             // it is the recorded line, in a newer layout of Codex
	sameContent          // it is another line, whose input and output are not known to differ
	different
)

// seen compares a step with the one that is recorded under its key.
func seen(from string, step record.Step, recorded imported.Step) seenStep {
	s := seenStep{seq: recorded.Seq}
	if from == source.CodexTranscript {
		s.likeness = likenessInRollout(step, recorded)
	} else {
		s.likeness = likenessInTranscript(step, recorded)
	}
	if s.likeness != sameLine {
		sum := sha256.Sum256(step.Content["source"])
		s.digest = [8]byte(sum[:])
	}
	return s
}

func likenessInTranscript(step record.Step, recorded imported.Step) likeness {
	isRecorded := func(form record.Step) bool { return recorded.CommitsTo("source", form.Content["source"]) }
	// A reply may have got further lines since.
	if isRecorded(step) || slices.ContainsFunc(earlierForms(step), isRecorded) {
		return sameLine
	}
	return different
}

func likenessInRollout(step record.Step, recorded imported.Step) likeness {
	line := step.Content["source"]
	if recorded.CommitsTo("source", line) {
		if step.Name == codex.RepeatedRecord {
			return sameLine // it had counts if an import ended before the line that repeats them
		}
		// A reply's counts are from a later line, to which no step commits.
		for attr, count := range recorded.Tokens {
			if step.Attrs[attr] != count {
				return different
			}
		}
		return sameLine
	}
	forms, isConversation := codex.BeforeMigration(line)
	if slices.ContainsFunc(forms, func(form []byte) bool { return recorded.CommitsTo("source", form) }) {
		return migrated
	}
	if !isConversation || step.CallID == "" {
		return sameContent // a message's key is made from its text
	}
	for _, role := range []string{"input", "output"} {
		_, has := recorded.Commitments[role]
		if has && !recorded.CommitsTo(role, step.Content[role]) {
			return different
		}
	}
	return sameContent
}

// fileReadings collects the readings of the file that is being imported.
type fileReadings struct {
	path     string
	all      []*reading // by their first steps
	byThread map[thread]*reading
	last     thread // of the newest step

	lastSeq uint64 // of the newest step
	rewound []gap
}

// noteRewind is told of each step. Copilot CLI rewinds a session by cutting its file back, and then notes that in a line.
func (f *fileReadings) noteRewind(s source.Step, seq uint64) {
	if s.Source == source.CopilotTranscript && s.Kind == record.Other && s.Name == history.Rewind {
		f.rewound = append(f.rewound, gap{after: f.lastSeq, before: seq})
	}
	f.lastSeq = seq
}

func (f *fileReadings) of(t thread) *reading {
	f.last = t
	if f.byThread[t] == nil {
		f.byThread[t] = &reading{path: f.path, thread: t}
		f.all = append(f.all, f.byThread[t])
	}
	return f.byThread[t]
}

// fileName matches how the clients name the file of a session.
var fileName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(rollout-.*)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl(?:\.zst)?$`)
})

// finish returns the readings of a file whose last line named this session, if any did.
func (f *fileReadings) finish(lastSession string) []*reading {
	if len(f.all) == 0 {
		f.addEmptyReading(lastSession)
		return f.all
	}
	for _, r := range f.all {
		r.rewound = f.rewound
	}
	if f.all[0].source != source.ClaudeTranscript {
		return f.all
	}
	// A resumed session's file can start with lines of the session before it, and
	// a subagent's with lines of its parent.
	session := f.ownSession(lastSession)
	agent := f.ownAgent(session)
	for _, r := range f.all {
		r.isCopy = r.id != session || agent != "" && r.agent != agent
	}
	return f.all
}

// ownSession goes by the file's name, which no added line can change, or else by its last step.
func (f *fileReadings) ownSession(lastSession string) string {
	named := stem(f.path)
	// A session that was resumed and has done nothing yet has only copies.
	if f.hasSession(named) || named == lastSession {
		return named
	}
	return f.last.id
}

func (f *fileReadings) hasSession(id string) bool {
	return slices.ContainsFunc(f.all, func(r *reading) bool { return r.id == id })
}

// ownAgent returns the subagent whose file this is, or "" if it is the main thread's.
func (f *fileReadings) ownAgent(session string) string {
	first := f.all[0]
	main := f.byThread[thread{sessionID: sessionID{source.ClaudeTranscript, session}}]
	isNamedSo := strings.HasPrefix(filepath.Base(f.path), "agent-")
	if isNamedSo || main == nil || len(first.steps) > len(main.steps) {
		return first.agent
	}
	return ""
}

// addEmptyReading stands for a file that was cut off before its first step. Of an empty
// file only the name says whose it was.
func (f *fileReadings) addEmptyReading(lastSession string) {
	base := filepath.Base(f.path)
	name := fileName().FindStringSubmatch(base)
	switch {
	case strings.HasPrefix(base, "agent-"): // a subagent's, whose lines name its parent
	case lastSession != "":
		f.of(thread{sessionID: sessionID{source.ClaudeTranscript, lastSession}})
	case name != nil && name[1] == "":
		f.of(thread{sessionID: sessionID{source.ClaudeTranscript, name[2]}})
	case name != nil:
		f.of(thread{sessionID: sessionID{source.CodexTranscript, name[2]}})
	}
}
