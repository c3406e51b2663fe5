package cli

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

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
		if f.path != "" {
			return work(c)
		}
		return c.opened(work)
	})
}

// verify returns the evidence that was named, or else exports the ledger's period and verifies
// that. The archive goes to keep, or else is removed when the command ends.
func (c *call) verify(keep string) (*audit.Records, error) {
	bar := command.NewBar(c.cmd, string(audit.Verifying))
	records, err := c.openRecords(operator.OpenOptions{Period: c.audit.period, Keep: keep, Progress: bar.Set})
	bar.Close()
	if err != nil {
		return nil, err
	}
	c.undo = append(c.undo, records.Close)
	c.tenant = cmp.Or(records.Tenant, c.tenant)
	c.warn(records.Warnings)
	return records, nil
}

func (c *call) openRecords(opts operator.OpenOptions) (*audit.Records, error) {
	switch {
	case c.audit.path != "":
		return c.openNamedEvidence(opts.Progress)
	case c.local != nil:
		return operator.OpenTenant(c.ctx, c.local, opts)
	}
	return operator.OpenRemote(c.ctx, c.to, c.tenant, opts)
}

func (c *call) openNamedEvidence(progress func(done, total int64)) (_ *audit.Records, err error) {
	f := c.audit
	opts := evidence.Options{Options: verify.Options{Period: f.period, AsOf: f.asOf, Progress: progress}}
	if c.tenantNamed {
		opts.Tenant = c.tenant
	}
	paths := verifycmd.Paths{Evidence: f.path, Trust: f.trust, Checkpoints: f.checkpoints, Proofs: f.proofs}
	if err := paths.CheckPlaces(); err != nil {
		return nil, err
	}
	opts.Trust, _, err = readTrust(f.trust)
	if err != nil {
		return nil, err
	}
	opts.Checkpoints, err = command.ReadSmall("checkpoint", f.checkpoints...)
	if err != nil {
		return nil, err
	}
	opts.Proofs, err = command.ReadSmall("proof", f.proofs...)
	if err != nil {
		return nil, err
	}
	records, err := audit.OpenFile(c.ctx, f.path, opts)
	if err != nil {
		return nil, usage(paths.ExplainRefusal(err))
	}
	return records, nil
}

// exitForVerdict gives the error for records that are not verified its exit code, and the command
// that says more. It returns any other error as it is.
func (c *call) exitForVerdict(err error) error {
	unverified, isVerdict := errors.AsType[*audit.UnverifiedError](err)
	if !isVerdict {
		return err
	}
	code := command.NotEstablished
	if unverified.Verdict == verify.Failed {
		code = command.Failed
	}
	more := "`" + c.suggest("check") + "`"
	if c.audit.path != "" {
		more = "`deedlog verify`, with the same evidence and flags,"
	}
	return command.Exit(code, fmt.Errorf("%w\n%s says more", err, more))
}

// list makes the call's listings read verified evidence.
func (c *call) list() (*evidence.Evidence, error) {
	if c.verified != nil {
		return c.verified.Evidence, nil
	}
	records, err := c.verify("")
	if err != nil {
		return nil, err
	}
	if err := records.Check("nothing is listed"); err != nil {
		return nil, c.exitForVerdict(err)
	}
	ev := records.Evidence
	if !ev.Verified() {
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
	c.from, c.verified = ev, records
	return ev, nil
}

// events lists from the evidence, if some was named, and then within its period.
func (c *call) events(filter *record.EventFilter) iter.Seq2[record.Entry, error] {
	if c.audit.path != "" && filter.Command != "" {
		return lists.Each[record.Entry](nil, usage(evidence.ErrNoSalts))
	}
	if err := c.expandSession(&filter.Session); err != nil {
		return lists.Each[record.Entry](nil, err)
	}
	if c.audit.path == "" {
		return c.from.Events(c.ctx, *filter)
	}
	ev, err := c.list()
	if err != nil {
		return lists.Each[record.Entry](nil, err)
	}
	if ev.Period != nil {
		filter.Period = ev.Period.String()
	}
	if n := ev.Range.Withheld + ev.Range.Erased; n > 0 {
		c.say("Note: %s no details, so no filter on those finds them.", usertext.Count(n, "event has", "events have"))
	}
	return ev.Events(c.ctx, *filter)
}
