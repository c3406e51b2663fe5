package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const (
	person    = "ana@example.com"
	openRuns  = 3
	newSteps  = 40 // in each of the transcripts that wait to be imported
	newFolder = "transcripts"
)

var newSessions = []string{"new-1", "new-2"}

func transcript(session, cwd string, steps int) (lines string) {
	for i := range steps {
		lines += fmt.Sprintf(`{"type":"user","sessionId":%q,"uuid":"%[1]s-%d","cwd":%q,"message":{"role":"user","content":"prompt %[2]d"}}`+"\n", session, i, cwd)
	}
	return lines
}

func toolCall(session, id string) string {
	return fmt.Sprintf(`{"session_id":%q,"hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":%q,"tool_input":{"command":"ls"}}`, session, id)
}

// fill records some of everything: two tenants with a checkpoint each, one person's run with its
// content in the vault, and after the checkpoints open runs and plain events.
func (h *host) fill() {
	h.ok("init", "--name", "example", "--keep", "nothing")
	h.ok("vault", "on", strings.TrimSpace(h.ok("vault", "keygen", filepath.Join(h.T.TempDir(), "key"))))
	h.ok("import", "--user", person, h.Save(transcript("old", "/home/"+person, 12)))
	h.ok("vault", "off")
	h.feed(eventLines("other", 3), "append", "--tenant", "other")
	h.notes = []string{h.ok("checkpoint"), h.ok("checkpoint", "--tenant", "other")}
	for i := range 3 * openRuns {
		h.feed(toolCall(fmt.Sprint("live-", i%openRuns), fmt.Sprint("call-", i)), "hook", "claude", "--timeout", "2m")
	}
	h.feed(eventLines("tail", 10), "append")
	for _, e := range append(h.events(), h.events("--tenant", "other")...) {
		h.receipts = append(h.receipts, e.receipt)
	}
	OK(h.T, os.Mkdir(h.Path(newFolder), 0o700))
	for _, session := range newSessions {
		OK(h.T, os.WriteFile(h.Path(newFolder+"/"+session+".jsonl"), []byte(transcript(session, "/work", newSteps)), 0o600))
	}
}

var sample struct {
	sync.Once
	*host
	// traces are bytes that the ledger's files hold only because of the person's run.
	traces [][]byte
}

// sampleHost returns a host with a copy of one filled ledger.
func sampleHost(t *testing.T) *host {
	NotQuick(t, slow)
	sample.Do(func() {
		h := newHost(t)
		h.fill()
		sample.traces = [][]byte{[]byte(person), []byte("age-encryption.org/v1")}
		for _, e := range h.events() {
			if e.Meta["user"] == person {
				sample.traces = append(sample.traces, Hex(e.Blind))
			}
		}
		Equal(t, len(h.find(sample.traces...)), 2+12, "the number of traces before any erasure")
		sample.host = h.keep()
	})
	if sample.host == nil {
		t.Fatal("the sample ledger could not be made")
	}
	return sample.clone(t)
}

var prepared sync.Map // of *host, by the operation's name

// host returns a host with a copy of the ledger that the operation starts from.
func (op operation) host(t *testing.T) *host {
	if op.prepare == nil {
		return sampleHost(t)
	}
	kept, known := prepared.Load(op.name)
	if !known {
		h := sampleHost(t)
		op.prepare(h)
		kept, _ = prepared.LoadOrStore(op.name, h.keep())
	}
	return kept.(*host).clone(t)
}

// keep moves a host to where it outlives its test.
func (h *host) keep() *host {
	kept := filepath.Join(Must(os.MkdirTemp(scratch, "")), "home")
	OK(h.T, os.Rename(h.Home, kept))
	h.Home = kept
	return h
}
