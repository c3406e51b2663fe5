// Package doctor finds out whether live recording works on this host. It records
// nothing, and runs no command that a settings file names.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// The grades of a finding.
const (
	OK      = "ok"
	Warning = "warning"
	Unknown = "unknown"
	Problem = "problem"
)

// A Finding is the result of one check.
type Finding struct {
	Grade string `json:"grade"`
	About string `json:"about"`
	Text  string `json:"text"`
	// besideCalls is set for a problem in spite of which new tool calls are recorded.
	besideCalls bool
}

// A Report says whether recording works.
type Report struct {
	Recording bool `json:"recording"`
	// ServerOnly is set if there are no hooks, and so Recording speaks of this host's server alone.
	ServerOnly bool `json:"server_only,omitzero"`
	// KeysReadable says whether Account can read the private keys of a ledger.
	KeysReadable bool      `json:"keys_readable"`
	Account      string    `json:"account"`
	Findings     []Finding `json:"findings"`
}

// Has reports whether a finding has this grade.
func (r Report) Has(grade string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Grade == grade })
}

// RecordsCalls reports whether new tool calls are recorded, whatever else is wrong.
func (r Report) RecordsCalls() bool {
	return !slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return f.Grade == Unknown || f.Grade == Problem && !f.besideCalls
	})
}

// A Target is where a hook records: a folder, or a server.
type Target struct {
	Dir, Tenant           string
	Server, TokenFile, CA string
	Spool, AllowHTTP      bool
	TenantNamed           bool // whether a server's tenant was named
	// Token, if set, is used in place of the hook's.
	Token string
}

// A Command is what a hook's command line means.
type Command struct {
	Target
	FailOpen bool
	Timeout  time.Duration
	// LogEvents is what the user chose at install, or "".
	LogEvents string
}

// A Connection is how a hook reaches its server.
type Connection struct {
	Client *client.Client
	Token  string
	Spool  spool.Spool
}

// Options says what to examine.
type Options struct {
	// Target is the ledger that the user means.
	Target
	// Named is set if the user named that ledger, which is then examined in any case.
	Named  bool
	Agents []hookconfig.Agent
	// AgentsNamed is set if the user named a client or its settings, and so asks about hooks.
	AgentsNamed bool
	// Places returns the settings to read.
	Places func(hookconfig.Agent) []hookconfig.Place
	// Account names the one that this process runs as.
	Account string
	// Parse reads a hook's arguments, as the hook would.
	Parse func(args []string) (Command, error)
	// Connect connects as a hook would, and SendSpool returns the command that sends what it has kept.
	Connect   func(Target) (Connection, error)
	SendSpool func(Target) string
	// SpoolRoot is the folder of the account's spools.
	SpoolRoot string
	// LocalDir is the folder of the ledger that a server on this host would have.
	LocalDir string
	// Postgres is the URL that a hook would find in its environment.
	Postgres string
}

type doctor struct {
	Options
	report Report
	// unchecked is set if a hook records to a ledger that only a shell can tell.
	unchecked bool
	targets   []Target
	sources   map[Target][]hookconfig.Agent
	senders   []sender
	setups    []*setup
	// gateways has those of each server that has answered, by its URL.
	gateways map[string][]record.Gateway
}

// Examine runs every check.
func Examine(ctx context.Context, opts Options) Report {
	d := &doctor{Options: opts, sources: map[Target][]hookconfig.Agent{}, gateways: map[string][]record.Gateway{}}
	hooked := false
	for _, agent := range d.Agents {
		if d.agent(agent) {
			hooked = true
		}
	}
	switch {
	case hooked:
		d.addMeantTarget(ctx)
	case !d.AgentsNamed && d.ownServer(ctx):
		d.report.ServerOnly = true
		d.find(Warning, "hooks", "this account has none, so this host was checked as a server's. "+
			"If agents run here too, run `deedlog hook install`")
	default:
		d.find(Problem, "hooks", "none of deedlog's are installed, so no agent is recorded as it acts; "+
			"run `deedlog hook install`")
		d.targets = append(d.targets, d.Target)
	}
	for _, target := range d.targets {
		if target.Server != "" {
			d.server(ctx, target)
			continue
		}
		d.ledger(ctx, target)
		d.keys(target.Dir)
	}
	for _, s := range d.setups {
		d.gateway(ctx, s)
	}
	d.spools()
	d.report.Account = d.Account
	d.report.Recording = !d.report.Has(Problem) && !d.report.Has(Unknown)
	return d.report
}

// addMeantTarget has the ledger that the user named examined, though no hook may record to it.
func (d *doctor) addMeantTarget(ctx context.Context) {
	if !d.Named || slices.ContainsFunc(d.targets, d.isMeant) {
		return
	}
	// The hooks may reach the named ledger through its server.
	throughServer := slices.ContainsFunc(d.targets, func(t Target) bool { return t.Server != "" })
	if d.Server == "" && throughServer && d.ownServer(ctx) {
		return
	}
	if len(d.targets) > 0 && !d.unchecked {
		d.find(Problem, "hooks", "none of them records to tenant %s of the ledger in %s", d.Tenant, cmp.Or(d.Server, d.Dir))
	}
	d.targets = append(d.targets, d.Target)
}

func (d *doctor) isMeant(t Target) bool {
	if d.Server != "" {
		return t.Server == d.Server && (!d.TenantNamed || t.Tenant == d.Tenant)
	}
	return t == d.Target
}

func (d *doctor) find(grade, about, text string, args ...any) {
	d.add(Finding{Grade: grade, About: about, Text: hint.Sprintf(text, args...)})
}

// findBesideCalls notes a problem in spite of which new tool calls are recorded.
func (d *doctor) findBesideCalls(about, text string, args ...any) {
	d.add(Finding{Grade: Problem, About: about, Text: hint.Sprintf(text, args...), besideCalls: true})
}

func (d *doctor) add(f Finding) {
	f.Text = strings.ReplaceAll(f.Text, "\n", " ")
	if !slices.Contains(d.report.Findings, f) {
		d.report.Findings = append(d.report.Findings, f)
	}
}

func (d *doctor) ledger(ctx context.Context, target Target) {
	l, err := ledger.Open(ctx, target.Dir, ledger.Options{Postgres: d.Postgres})
	if errors.Is(err, record.ErrNoLedger) {
		err = fmt.Errorf("%w; make one with `deedlog init`", err)
	}
	if err != nil {
		d.find(Problem, "ledger", "%v", err)
		return
	}
	defer l.Close()
	t, err := l.Tenant(target.Tenant, ledger.Host())
	if err != nil {
		d.find(Problem, "ledger", "tenant %s in %s cannot be written to: %v", target.Tenant, target.Dir, err)
		return
	}
	d.writable(ctx, t, target)
	// A damaged setting is a problem above.
	if setting, err := l.Keyring.Vault(); err == nil {
		d.vault(target.Dir, setting.Keep())
	}
	d.offHostKeys(ctx, target.Dir)
	for _, agent := range d.sources[target] {
		d.activity(ctx, t, agent)
	}
}

func (d *doctor) vault(where, keep string) {
	d.find(OK, "vault", "that of %s keeps %s", where, vault.Describe(keep))
}

func (d *doctor) writable(ctx context.Context, t *ledger.Tenant, target Target) {
	if err := t.Probe(ctx); err != nil {
		d.find(Problem, "ledger", "tenant %s in %s cannot be written to: %v", target.Tenant, target.Dir, err)
	} else {
		d.find(OK, "ledger", "tenant %s in %s can be written to", target.Tenant, target.Dir)
	}
	if sharing, err := t.Log().Ledger.TakeUpVault(ctx); err == nil && sharing.Err() != nil {
		d.find(Warning, "vault", "%v", sharing.Err())
	}
	d.clock(ctx, t)
}

// activity looks for the only real sign that the client runs the hooks.
func (d *doctor) activity(ctx context.Context, t *ledger.Tenant, agent hookconfig.Agent) {
	var last time.Time
	for run, err := range t.Runs(ctx, record.RunFilter{Source: agent.Hook}) {
		if err != nil {
			d.find(Problem, "ledger", "%v", err)
			continue
		}
		if run.LastAt.After(last) {
			last = run.LastAt
		}
	}
	if last.IsZero() {
		d.find(Warning, agent.Name, "no hook has recorded anything yet. %s", agent.FirstUse)
	} else {
		d.find(OK, agent.Name, "its runs last changed at %s", last.Format(time.RFC3339))
	}
}
