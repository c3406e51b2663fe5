package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

const ana = "ana@example.com"

// One run of each client serves every way of reading it.
func TestTheAccountIsWhatTheModelServed(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.relayModel()
		tap := h.serveWithTap()
		story := h.story()
		h.model.playTurns(story.script, story.subscript)
		h.runClient()
		h.doctorSays(0, "Recording works.")
		want := h.truthOf(story)
		Equal(h.T, h.exists("new.txt") && !h.exists("old.txt"), true, "whether the file was written, and not moved")
		Has(h.T, h.decisions(), story.liveDecision)

		local := []string{"--dir", h.ledger}
		beforeImport := h.calls(local)
		h.confirmsWhatHooksSaw(beforeImport)
		Equal(h.T, len(beforeImport) <= len(want.deeds), true, "whether no call is listed twice before an import")
		Equal(h.T, h.findings(local), "", "the findings before an import")
		Equal(h.T, h.model.keys(), madeUpKey, "the keys that the model got")
		h.OK("import", story.transcripts, "--server", h.server.URL, "--token-file", h.tokenFile)
		h.hasExactly(want, "the ledger", local)
		h.hasExactly(want, "the server", []string{"--server", h.server.URL, "--token-file", h.newTokenFile("default", "read")})

		Equal(h.T, h.OK("findings", "--json", "--dir", h.ledger), "", "the findings in ordinary work")

		all := h.calls(local)
		h.confirmsWhatHooksSaw(all)
		h.OK("import", story.transcripts, "--server", h.server.URL, "--token-file", h.tokenFile)
		Equal(h.T, jsonOf(h.calls(local)), jsonOf(all), "the calls after a second import")
		h.hasExactly(want, "the ledger after a second import", local)

		evidence := filepath.Join(h.root, "evidence.zip")
		h.OK("export", evidence, "--idle", "0", "--dir", h.ledger)
		trust := filepath.Join(h.root, "trust.json")
		writeFile(h.T, trust, h.OK("trust", "--dir", h.ledger))
		fromEvidence := []string{"--evidence", evidence, "--trust", trust}
		h.hasExactly(want, "evidence", fromEvidence)
		Equal(h.T, jsonOf(h.calls(fromEvidence)), jsonOf(all), "the calls from evidence")

		h.inventsNothing("the live sources", beforeImport, all)
		alone := map[string]source.Kind{"hooks": source.Hook, "logs": source.Telemetry, "proxy": source.Proxy}
		if story.lacksTelemetry {
			delete(alone, "logs")
		}
		for tenant, kind := range alone {
			tap.replay(h, tenant, kind)
			h.inventsNothing(tenant, h.calls(append(local, "--tenant", tenant)), all)
		}
		h.OK("import", story.transcripts, "--server", h.server.URL, "--token-file", h.newTokenFile("transcripts", "write"))
		h.inventsNothing("transcripts", h.calls(append(local, "--tenant", "transcripts")), all)

		noGateway := tap.replay(h, "no-gateway", source.Hook, source.Telemetry, source.Proxy)
		h.OK("import", story.transcripts, "--server", h.server.URL, "--token-file", noGateway)
		h.hasExactly(want, "a ledger with no gateway", append(local, "--tenant", "no-gateway"))
		Equal(h.T, h.findings(append(local, "--tenant", "no-gateway")), "", "the findings with no gateway")

		// Which is what a user has who installs the hooks, and imports on the ledger's own host.
		tap.replay(h, "usual", source.Hook)
		if story.hooksTellAll {
			h.hasTheCalls(want, "a ledger with only hooks", append(local, "--tenant", "usual"))
		}
		h.OK("import", story.transcripts, "--dir", h.ledger, "--tenant", "usual")
		h.hasTheCalls(want, "a ledger with hooks and an import", append(local, "--tenant", "usual"))

		tap.replay(h, "live", source.Hook, source.Telemetry, source.Proxy)
		h.inventsNothing("the client's live sources", h.calls(append(local, "--tenant", "live")), all)

		for _, tenant := range append(story.tellVersion, "default") {
			h.knowsVersion(tenant)
		}
	})
}

// knowsVersion requires that a tenant's coverage names the version of the client's package, and no other.
func (h *host) knowsVersion(tenant string) {
	h.T.Helper()
	folder := filepath.Join(modules, strings.TrimSuffix(strings.TrimSuffix(filepath.Dir(h.client.program), "/bin"), "/bundle"))
	want := source.As[struct {
		Version string `json:"version"`
	}]([]byte(readFile(h.T, filepath.Join(folder, "package.json")))).Version
	var versions []string
	for _, line := range testhost.Listed[record.Coverage](h.Host, "coverage", "--dir", h.ledger, "--tenant", tenant) {
		versions = append(versions, line.Versions[source.ProductNamed(h.client.agent)]...)
	}
	Equal(h.T, strings.Join(slices.Compact(versions), " "), want, "the versions in tenant "+tenant)
}

func (h *host) newTokenFile(tenant, scope string) string {
	path := filepath.Join(h.root, tenant+"-"+scope+".token")
	writeFile(h.T, path, h.Token("--dir", h.ledger, "--tenant", tenant, "--owner", ana, "--scope", scope))
	return path
}

func (h *host) calls(from []string) []record.Call {
	h.T.Helper()
	return testhost.Listed[record.Call](h.Host, append([]string{"calls"}, from...)...)
}

// A truth is what the model has served.
type truth struct {
	deeds  []deed
	counts record.Counts
	// knowsDeciders is set if the sources say who decided on which call.
	knowsDeciders bool
}

func (h *host) truthOf(s *story) truth {
	t := truth{counts: h.model.countsOfOnePrompt(), knowsDeciders: !s.logsLackIDs}
	asked := 0
	for _, r := range h.model.served() {
		for _, call := range r.calls {
			asked++
			t.deeds = append(t.deeds, s.deeds[call.id]...)
		}
	}
	Equal(h.T, asked, len(s.deeds), "the number of calls that the model asked for")
	for _, d := range t.deeds {
		t.counts.ToolCalls++
		switch d.outcome {
		case record.OutcomeDenied:
			t.counts.Denied++
		case record.OutcomeError:
			t.counts.Failed++
		}
	}
	return t
}

// deedOf leaves out an id that the model has not served.
func (t truth) deedOf(c record.Call) deed {
	d := deed{tool: c.Tool, outcome: c.Outcome, bySubagent: c.Agent != ""}
	d.program = strings.Join(c.Programs, " ")
	d.path = strings.Join(c.Paths, " ")
	if slices.ContainsFunc(t.deeds, func(served deed) bool { return served.id == c.CallID }) {
		d.id = c.CallID
	}
	if c.Approval != nil {
		d.decided = c.Approval.Decision + " by " + c.Approval.By
	}
	return d
}

// sorted gives a line for each deed. Parallel calls have no order.
func (t truth) sorted(deeds []deed) string {
	var lines []string
	for _, d := range deeds {
		if !t.knowsDeciders {
			d.decided = ""
		}
		lines = append(lines, fmt.Sprintf("%+v\n", d))
	}
	slices.Sort(lines)
	return "\n" + strings.Join(lines, "")
}

// hasExactly requires the calls, the counts and the one session of a truth, all under the token's owner.
func (h *host) hasExactly(want truth, where string, from []string) {
	h.T.Helper()
	sessions := testhost.Listed[record.SessionInfo](h.Host, append([]string{"sessions", "--min-calls", "1"}, from...)...)
	Equal(h.T, len(sessions), 1, "the number of sessions with calls in "+where)
	session := sessions[0]

	var deeds []deed
	for _, c := range h.calls(from) {
		deeds = append(deeds, want.deedOf(c))
		what := " of " + c.CallID + " in " + where
		Equal(h.T, c.Session, session.ID, "the session"+what)
		Equal(h.T, fmt.Sprint(c.Person, c.OnBehalfOf, " ", c.PersonProven), ana+" true", "the person"+what)
		Equal(h.T, c.Client, source.ProductNamed(h.client.agent), "the client"+what)
		if c.Unsure && want.knowsDeciders || len(c.Disputed)+len(c.Others) > 0 {
			h.T.Errorf("%s has doubts about a call: %s", where, jsonOf(c))
		}
	}
	Equal(h.T, want.sorted(deeds), want.sorted(want.deeds), "the calls in "+where)

	byPerson := testhost.Listed[record.Summary](h.Host, append([]string{"summary", "--by", "person"}, from...)...)
	Equal(h.T, jsonOf(byPerson), jsonOf([]record.Summary{{Person: ana, Sessions: 1, Counts: want.counts}}), "the summary of "+where)
	Equal(h.T, session.Counts, want.counts, "the session's counts in "+where)
	Equal(h.T, session.Person+" in "+session.Project, ana+" in "+h.Work, "the session in "+where)
}

// hasTheCalls requires the number and the outcomes of a truth's calls, none of them in doubt.
func (h *host) hasTheCalls(want truth, where string, from []string) {
	h.T.Helper()
	var got record.Counts
	for _, c := range h.calls(from) {
		if c.Unsure || len(c.Disputed)+len(c.Others) > 0 {
			h.T.Errorf("%s has doubts about a call: %s", where, jsonOf(c))
		}
	}
	for _, line := range testhost.Listed[record.Summary](h.Host, append([]string{"summary"}, from...)...) {
		got = line.Counts
	}
	Equal(h.T, got, want.counts, "the counts in "+where)
}

// inventsNothing requires that each call is another one of those that happened. A source may miss a call or its outcome.
func (h *host) inventsNothing(where string, calls, happened []record.Call) {
	h.T.Helper()
	h.T.Logf("%d of %d calls come from %s", len(calls), len(happened), where)
	Equal(h.T, len(calls) > 0, true, "whether there are calls from "+where)
	left := slices.Clone(happened)
	// Each round takes the calls that can be told apart better than those of the next.
	for _, isSame := range []func(c, actual record.Call) bool{
		func(c, actual record.Call) bool {
			return c.CallID != "" && c.CallID == actual.CallID && isTrueOutcome(c.Outcome, actual.Outcome)
		},
		func(c, actual record.Call) bool { return looksLike(c, actual, happened) && c.Outcome == actual.Outcome },
		func(c, actual record.Call) bool {
			return looksLike(c, actual, happened) && isTrueOutcome(c.Outcome, actual.Outcome)
		},
	} {
		var unmatched []record.Call
		for _, c := range calls {
			if at := slices.IndexFunc(left, func(actual record.Call) bool { return isSame(c, actual) }); at >= 0 {
				left = slices.Delete(left, at, at+1)
			} else {
				unmatched = append(unmatched, c)
			}
		}
		calls = unmatched
	}
	for _, c := range calls {
		h.T.Errorf("from %s comes a call that did not happen so: %s", where, jsonOf(c))
	}
}

// isTrueOutcome lets a source that cannot see why a call did not run take a refusal for an error.
func isTrueOutcome(said, actual string) bool {
	return said == actual || said == record.OutcomeUnknown || said == record.OutcomeError && actual == record.OutcomeDenied
}

// looksLike is for a source that does not know the client's id of a call, as the proxy does not.
func looksLike(c, actual record.Call, happened []record.Call) bool {
	if slices.ContainsFunc(happened, func(other record.Call) bool { return c.CallID != "" && other.CallID == c.CallID }) {
		return false
	}
	isSomeMCPTool := c.Tool == "mcp_tool" && strings.Contains(actual.Tool, "calc")
	isCodexShell := c.Tool == "exec_command" && actual.Tool == "Bash"
	isAtItsServer := strings.HasSuffix(actual.Tool, "-"+c.Tool) || strings.HasSuffix(actual.Tool, "_"+c.Tool)
	hasItsTool := c.Tool == actual.Tool || isAtItsServer || slices.Contains(actual.ToolAliases, c.Tool) || isSomeMCPTool || isCodexShell
	return hasItsTool && (len(c.Programs) == 0 || slices.Equal(c.Programs, actual.Programs))
}
