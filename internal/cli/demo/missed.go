package demo

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/cli/demo/team"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// showMissedCalls has a ledger of its own, which is a team's server's.
func (d *demo) showMissedCalls() error {
	d.scene("Hooks miss calls. A team's gateway saw the model ask for them, and the auditor's package shows it.")
	d.say("Hiro's agent switches its hooks off half-way. Ben runs `claude --bare`, which runs none.\n" +
		"The auditor has only the day's package and the trust file.\n")
	path := filepath.Join(d.dir, "package.zip")
	held, err := d.packageTeamsDay(path)
	if err != nil {
		return err
	}
	e, err := evidence.Open(d.ctx, path, evidence.Options{Options: held})
	if err != nil {
		return err
	}
	defer e.Close()
	if err := d.showVerified(e.Report); err != nil {
		return err
	}
	account, err := e.Account(d.ctx)
	if err != nil {
		return err
	}
	defer account.Close()

	lines, err := account.Coverage(d.ctx, record.Selection{})
	if err != nil {
		return err
	}
	d.say("\nFor each person and host, as in `deedlog coverage`:")
	for _, line := range lines {
		d.say("  %-17s %-15s %2d calls, %2d confirmed, %2d unhooked", line.Person, line.Host, line.Calls, line.Confirmed, line.Unhooked)
	}
	d.say("\nThe calls that ran and that no hook saw, as in `deedlog calls --unhooked`:")
	for c, err := range account.Calls(d.ctx, record.CallFilter{Unhooked: true}) {
		if err != nil {
			return err
		}
		d.say("  %s  %-17s %-5s %s", c.Time.Format("15:04"), c.Person, c.Tool, timeline.Work(&c))
	}
	d.say("\nHiro's client still sent telemetry, so his unhooked calls are confirmed too. An agent that has a\n" +
		"key of its own could go round the gateway.")
	return nil
}

// packageTeamsDay records yesterday and packages it. It returns what the auditor holds.
func (d *demo) packageTeamsDay(path string) (held verify.Options, err error) {
	now := time.Now().UTC()
	held.Period = now.AddDate(0, 0, -1).Format(time.DateOnly)
	dir := filepath.Join(d.dir, "team")
	if err := team.FillWithMissedCalls(d.ctx, dir, now); err != nil {
		return held, err
	}
	framework, err := audit.BuiltInFramework(audit.DefaultFramework)
	if err != nil {
		return held, err
	}
	l, err := ledger.Open(d.ctx, dir, ledger.Options{})
	if err != nil {
		return held, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	t, err := l.Tenant(team.Tenant, ledger.Host())
	if err != nil {
		return held, err
	}
	if _, _, err := operator.Package(d.ctx, t, path, operator.PackageOptions{Period: held.Period, Framework: framework}); err != nil {
		return held, err
	}
	held.Trust, err = t.Trust(d.ctx)
	return held, err
}
