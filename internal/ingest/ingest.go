// Package ingest takes what a source has read into a ledger.
package ingest

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/source/mcp"
	"github.com/deedlog/deedlog/internal/source/otlp"
	"github.com/deedlog/deedlog/record"
)

// LiveSources write by session as it happens, so a run of theirs can be sealed when it
// is idle. Those of other sources may be held by a program that would then be refused.
var LiveSources = []string{hook.Claude, hook.Codex, hook.Copilot, hook.Cursor, mcp.Source, otlp.Claude, otlp.Codex, otlp.Source}

// Step returns a source's step, which is fit, as one of the ledger's.
func Step(s source.Step, user string) record.Step {
	if s.Anonymous {
		user = ""
	}
	return record.Step{
		Kind: record.Kind(s.Kind), Time: s.Time, Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: cmp.Or(s.User, user),
		Attrs: s.Attrs, Content: s.Content, Final: s.Final, Key: s.Key, Covers: s.Covers,
	}
}

// Here names the account and the host that this process runs on.
func Here() (account, host string) {
	// A container may run under an id that has no name.
	account = "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		account = u.Username
	}
	host, _ = os.Hostname()
	return account, host
}

// Observation returns what a source has just seen, which has at least one step, as
// the ledger takes it. The account and the host may be unknown.
func Observation(o source.Observation, account, host string) (record.RunOptions, record.Observation) {
	opts, seen := record.RunOptions{Source: o.Source}, record.Observation{Start: o.Start, End: o.End, Failed: o.Failed}
	for _, s := range o.Steps {
		s.Session, s.Time = o.Session, time.Now()
		s.Set("host", source.Text(host))
		for _, fit := range s.Fit() {
			opts.Session, seen.Steps = fit.Session, append(seen.Steps, Step(fit, account))
		}
	}
	return opts, seen
}
