package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// A lister is what listings read: a ledger, a server, or verified evidence.
type lister interface {
	Events(context.Context, record.EventFilter) iter.Seq2[record.Entry, error]
	Session(ctx context.Context, id string) (record.SessionInfo, error)
}

// auditFlags let a command read evidence, in place of a ledger.
type auditFlags struct {
	path, trust, period, asOf string
	checkpoints, proofs       []string
}

// add gives a command the flags, and --period unless it has that.
func (f *auditFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(nonEmpty(&f.path), "evidence", "verify the archive or package at this `PATH`, and read it and no ledger")
	flags.Var(nonEmpty(&f.trust), "trust", "the trust `FILE` for --evidence")
	flags.StringArrayVar(&f.checkpoints, "checkpoint", nil, "a checkpoint `FILE` that you kept, for --evidence; may be repeated")
	flags.StringArrayVar(&f.proofs, "proof", nil, "a proof `FILE` that joins such a checkpoint to the evidence; may be repeated")
	flags.Var(nonEmpty(&f.asOf), "as-of", "the `DAY` on which you received the checkpoint, for --evidence (default now)")
	if flags.Lookup("period") == nil {
		flags.Var(periodFlag(&f.period), "period", "only what was recorded in this `PERIOD`, such as 2026-Q2")
	}
}

func (f *auditFlags) check(c *call) error {
	flags := c.cmd.Flags()
	f.period = flags.Lookup("period").Value.String()
	switch {
	case f.path == "" && slices.ContainsFunc([]string{"trust", "checkpoint", "proof"}, flags.Changed):
		return usage(errors.New("--trust, --checkpoint and --proof are for --evidence"))
	case f.path == "" && f.asOf != "":
		return usage(errors.New("--as-of is for --evidence"))
	case f.path != "" && f.trust == "":
		return usage(errors.New("--evidence needs --trust FILE, which you get from the operator apart from the evidence"))
	case f.path != "" && slices.ContainsFunc([]string{"dir", "db", "server"}, flags.Changed):
		return usage(errors.New("give --evidence, or a ledger or a server, and not both"))
	}
	return nil
}

// withSource is withLedger for a command that can read --evidence instead.
func (g *globals) withSource(f *auditFlags, work func(*call) error) func(*cobra.Command, []string) error {
	return g.run(func(c *call) error {
		if err := f.check(c); err != nil {
			return err
		}
		c.audit = *f
		defer func() {
			for _, undo := range slices.Backward(c.undo) {
				undo()
			}
		}()
		if f.path != "" {
			return work(c)
		}
		return c.opened(work)
	})
}

// verify returns the evidence that was named, or else exports the ledger's period and verifies
// that. The archive goes to keep, or else is removed when the command ends.
func (c *call) verify(keep string) (ev *evidence.Evidence, err error) {
	bar := command.NewBar(c.cmd, "Verifying")
	defer bar.Close()
	if c.audit.path == "" {
		ev, err = c.ownEvidence(keep, bar.Set)
	} else {
		ev, err = c.namedEvidence(bar.Set)
	}
	if err != nil {
		return nil, err
	}
	ev.Progress, c.tenant, c.undo = nil, cmp.Or(ev.Tenant, c.tenant), append(c.undo, ev.Close)
	return ev, nil
}

func (c *call) namedEvidence(progress func(done, total int64)) (_ *evidence.Evidence, err error) {
	f := c.audit
	opts := evidence.Options{Options: verify.Options{Period: f.period, AsOf: f.asOf, Progress: progress}}
	if c.tenantNamed {
		opts.Tenant = c.tenant
	}
	if opts.Trust, _, err = readTrust(f.trust); err != nil {
		return nil, err
	}
	if opts.Checkpoints, err = command.ReadSmall("checkpoint", f.checkpoints...); err != nil {
		return nil, err
	}
	if opts.Proofs, err = command.ReadSmall("proof", f.proofs...); err != nil {
		return nil, err
	}
	ev, err := evidence.Open(c.ctx, f.path, opts)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the evidence cannot be read: %w\nGive what `deedlog export` or `package` wrote", err)
	}
	if err != nil {
		return nil, usage(err)
	}
	return ev, nil
}

func (c *call) ownEvidence(path string, progress func(done, total int64)) (*evidence.Evidence, error) {
	forReading := path == "" // an archive that is kept is for an auditor
	if forReading {
		dir, err := os.MkdirTemp("", "deedlog-evidence-")
		if err != nil {
			return nil, err
		}
		path, c.undo = filepath.Join(dir, "archive.zip"), append(c.undo, func() { _ = os.RemoveAll(dir) })
	}
	period, _ := format.ParsePeriod(c.audit.period) // the flag has checked it
	interim := time.Now().Before(period.End)
	exported, err := c.to.Export(c.ctx, path, record.ExportOptions{
		Tenants: []string{c.tenant}, Period: c.audit.period, ForReading: forReading, Progress: progress,
	})
	if err != nil {
		return c.whyNoEvidence(err, progress)
	}
	c.warn(exported[0].Warnings)
	ev, err := c.verifyOwn(path, evidence.Options{
		Options: verify.Options{Period: c.audit.period, Progress: progress}, Interim: interim, ForReading: forReading,
	})
	if err == nil && ev.Pending != "" {
		c.say("Warning: %s", ev.Pending)
	}
	return ev, err
}

// verifyOwn gives the verifier no outside checkpoint, for the operator holds nothing apart from the ledger.
func (c *call) verifyOwn(path string, opts evidence.Options) (_ *evidence.Evidence, err error) {
	if opts.Trust, err = c.to.Trust(c.ctx); err != nil {
		return nil, err
	}
	return evidence.Open(c.ctx, path, opts)
}

// whyNoEvidence turns an export that was refused into a verdict, if the ledger is empty or damaged.
func (c *call) whyNoEvidence(refusal error, progress func(done, total int64)) (*evidence.Evidence, error) {
	_, fromSystem := errors.AsType[*fs.PathError](refusal)
	if c.ledger == nil || c.ctx.Err() != nil || fromSystem {
		return nil, refusal
	}
	tenants := []string{c.tenant}
	if all, err := c.ledger.Tenants(c.ctx); err == nil && len(all) == 0 {
		tenants = nil // a slip in a tenant's name is an error only where there are some
	}
	report, err := recovery.Check(c.ctx, c.ledger, record.CheckOptions{Tenants: tenants, Progress: progress})
	switch {
	case err != nil:
	case report.Verdict == verify.Failed:
		return evidence.None(report, c.tenant, c.audit.period)
	case len(report.Ranges) == 0 && errkind.Of(refusal) == errkind.NotFound:
		return evidence.None(&verify.Report{Verdict: verify.NotEstablished, Ledger: report.Ledger}, c.tenant, c.audit.period)
	}
	return nil, refusal
}

// verdict returns the exit of a command whose evidence is not verified. Like check, it
// finds no fault in an empty ledger.
func (c *call) verdict(ev *evidence.Evidence, outcome string) error {
	r := ev.Report
	if r.TotalFindings == 0 {
		return nil
	}
	code, what, more := command.NotEstablished, "is not established", "`"+c.suggest("check")+"`"
	if r.Verdict == verify.Failed {
		code, what = command.Failed, "FAILED"
	}
	if c.audit.path != "" {
		more = "`deedlog verify`, with the same evidence and flags,"
	}
	f := r.Findings[0]
	return command.Exit(code, fmt.Errorf("the evidence %s (%s: %s), so %s\n%s says more", what, strings.TrimSuffix(f.Reason+" in "+f.File, " in "), f.Detail, outcome, more))
}

// list makes the call's listings read verified evidence.
func (c *call) list() (*evidence.Evidence, error) {
	ev, err := c.verify("")
	if err == nil {
		err = c.verdict(ev, "nothing is listed")
	}
	if err != nil {
		return nil, err
	} else if !ev.Verified() {
		return nil, fmt.Errorf("tenant %s has no events", c.tenant)
	}
	complete := "not established"
	if ev.Range.Complete && !ev.Interim {
		complete = "proven"
	}
	c.say("Verified events %d to %d of %s, under the trust file %s. Completeness is %s.",
		ev.Range.FromSeq, ev.Range.ToSeq, format.Origin(ev.Report.Ledger, ev.Tenant), ev.Report.TrustFingerprint, complete)
	if e := ev.Range.ClosingEvent; e != nil && c.audit.path != "" {
		c.say("The period is closed by event %d, dated %s, and this check is as of %s.", e.Seq, e.OccurredAt, ev.Report.AsOf)
	}
	if slices.Contains(ev.Report.OnlyRetiredKeys, ev.Tenant) {
		c.say("Note: this evidence rests only on retired keys; `deedlog verify` says more.")
	}
	c.from = ev
	return ev, nil
}

// events lists from the evidence, if some was named, and then within its period.
func (c *call) events(filter *record.EventFilter) iter.Seq2[record.Entry, error] {
	if c.audit.path == "" {
		return c.from.Events(c.ctx, *filter)
	} else if filter.Command != "" {
		return each[record.Entry](nil, usage(evidence.ErrNoSalts))
	}
	ev, err := c.list()
	if err != nil {
		return each[record.Entry](nil, err)
	}
	if ev.Period != nil {
		filter.Period = ev.Period.String()
	}
	if n := ev.Range.Withheld + ev.Range.Erased; n > 0 {
		c.say("Note: %s no details, so no filter on those finds them.", usertext.Count(n, "event has", "events have"))
	}
	return ev.Events(c.ctx, *filter)
}
