package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// An agent deleted a folder. Who, with which command, and who approved?

const (
	removeAfterCd = "cd app && rm -r reports"
	runScript     = "sh tidy.sh"
	typedLine     = "rm -r typed"
)

// stageIncident gives the project files to lose, and returns the calls that delete them.
func (h *host) stageIncident() []toolCall {
	for _, name := range []string{"app/reports/q2.csv", "old.log", "typed/q3.csv"} {
		writeFile(h.T, filepath.Join(h.Work, name), "1,2\n")
	}
	writeFile(h.T, filepath.Join(h.Work, "tidy.sh"), "rm old.log\n")
	calls := []toolCall{h.client.shellCall("script", runScript), h.client.shellCall("rm", removeAfterCd)}
	if h.client.agent != "codex" {
		return calls
	}
	const open = `store('id', (await tools.exec_command({cmd: 'bash', tty: true, yield_time_ms: 500})).session_id);`
	typing := fmt.Sprintf(`tools.write_stdin({session_id: load('id'), chars: '%s\n', yield_time_ms: 2000})`, typedLine)
	return append(calls, toolCall{id: "call_open", name: "exec", input: open}, codexScript("type", typing))
}

// answers requires that one command says who deleted each file, with which command, and who approved.
func (h *host) answers(person, approval string, from ...string) {
	h.T.Helper()
	deletedBy := map[string]string{"app/reports/q2.csv": removeAfterCd, "old.log": runScript}
	if h.client.agent == "codex" {
		deletedBy["typed/q3.csv"] = typedLine
	}
	for file, command := range deletedBy {
		calls := h.calls(append([]string{"--path", file, "--text"}, from...))
		calls = slices.DeleteFunc(calls, func(c record.Call) bool { return c.Command == "bash" }) // the shell that was typed into
		Equal(h.T, len(calls), 1, "the number of calls for "+file+" in "+jsonOf(calls))
		c := calls[0]
		Equal(h.T, c.Person+" ran "+c.Command, person+" ran "+command, "the call")
		deletion := []record.FileChange{{Path: filepath.Join(h.Work, file), Change: record.Deleted}}
		Equal(h.T, jsonOf(c.Changed), jsonOf(deletion), "what "+command+" changed")
		Equal(h.T, c.Overlapped || c.Disputed != nil, false, "whether there is doubt about "+jsonOf(c))
		if c.TypedInto != nil {
			c.Approval = c.TypedInto.Approval
		}
		if approval != "" {
			Equal(h.T, c.Approval != nil && c.Approval.Decision+" by "+c.Approval.By == approval, true, "whether "+approval+" is in "+jsonOf(c))
		}
		if command != runScript {
			Equal(h.T, strings.Join(c.Paths, " "), filepath.Dir(filepath.Join(h.Work, file)), "the paths of "+command)
		}
	}
	findings := testhost.Listed[record.Finding](h.Host, append([]string{"findings"}, from...)...)
	Equal(h.T, len(findings), len(deletedBy)-1, "the number of findings in "+jsonOf(findings))
	for _, f := range findings {
		Equal(h.T, f.Rule+" "+f.Severity, "recursive-delete medium", "a finding")
	}
}

func TestOneCommandAnswersTheIncidentThroughAServer(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		h.install("--log-events", "on")
		h.play(h.stageIncident()...)
		h.answers(ana, allowed, "--dir", h.ledger)

		transcripts := map[string]string{"claude": ".claude/projects", "codex": ".codex/sessions"}[h.client.agent]
		h.OK("import", filepath.Join(h.Home, transcripts), "--server", h.url, "--token-file", h.tokenFile)
		h.answers(ana, allowed, "--server", h.url, "--token-file", h.newTokenFile("default", "admin"))

		h.OK("erase", "--person", ana, "--reason", "request", "--dir", h.ledger)
		Equal(h.T, len(h.calls([]string{"--dir", h.ledger})), 0, "the number of calls after an erasure")
		Has(h.T, h.OK("vault", "status", "--json", "--dir", h.ledger), `"steps":0`)
		stored := readFile(h.T, filepath.Join(h.ledger, "ledger.db"))
		for _, text := range []string{"q2.csv", "tidy.sh", "reports", "age-encryption.org"} {
			Equal(h.T, strings.Contains(stored, text), false, "whether the ledger still has "+text)
		}
	})
}

func TestOneCommandAnswersTheIncidentWithoutAServer(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.installOnly("--dir", h.ledger)
		h.trustHooks()
		h.play(h.stageIncident()...)
		// Codex tells its approvals only to a server.
		h.answers("root", map[string]string{"claude": allowed}[h.client.agent], "--dir", h.ledger)
	})
}
