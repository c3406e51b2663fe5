package manage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// An erasure is what a dry run has found, or what its confirmation has erased.
type erasure struct {
	Options record.EraseOptions
	record.Erased
	// Rewrites is set if the scrub keeps writers waiting, as the first after an upgrade does.
	Rewrites bool
	// MayScrub is set if the viewer may have the bytes removed, and IsScrubbed once that is done.
	MayScrub, IsScrubbed bool
}

func (e *erasure) NamedSeqs() string { return format.Ranges(e.Seqs).Named("event") }

func (e *erasure) NamedHolds() string { return format.RangesOf(e.Holds).Named("hold") }

func (e *erasure) NamedErasures() string { return format.RangesOf(e.Erasures).Named("event") }

type erasureScreen struct {
	screen
	// Job is nil for the form.
	Job      *jobView
	IsDryRun bool
	// Recent are the tenant's dry runs and erasures, to which the viewer can go back.
	Recent []*job
}

func (*erasureScreen) Unreached() []string { return erase.Unreached() }

func (s *Screens) showErasure(v visit) error {
	e := new(erasureScreen)
	if v.Value("job") == "" {
		return s.renderErasure(v, e)
	}
	j, err := s.jobs.named(v, dryRunJob, erasureJob)
	if err != nil {
		return s.refuseErasure(v, err)
	}
	e.Job = new(j.viewFor(v))
	e.IsDryRun = j.kind == dryRunJob
	return s.renderErasure(v, e)
}

func (s *Screens) renderErasure(v visit, e *erasureScreen) error {
	e.Recent = s.jobs.of(v.tenant.Name(), dryRunJob, erasureJob)
	return v.administration("erasure", "Erasure", e)
}

func (s *Screens) refuseErasure(v visit, err error) error {
	e := new(erasureScreen)
	if err := e.refuse(err); err != nil {
		return err
	}
	return s.renderErasure(v, e)
}

func (s *Screens) startDryRun(v visit) error {
	opts, err := erasureOfForm(v)
	if err != nil {
		return s.refuseErasure(v, err)
	}
	j := &job{kind: dryRunJob, Title: "Dry run"}
	return s.startErasureJob(v, j, func(ctx context.Context) error { return dryRun(ctx, v.tenant, j, opts) })
}

// startErasureJob leads to the job's page, whose address names no person.
func (s *Screens) startErasureJob(v visit, j *job, work func(context.Context) error) error {
	if err := s.jobs.start(v, j, work); err != nil {
		return s.refuseErasure(v, err)
	}
	return v.Redirect(page.Link("erasure", "job", j.ID))
}

func erasureOfForm(v visit) (opts record.EraseOptions, err error) {
	opts = record.EraseOptions{Mentions: v.Value("mentions") != "", Reason: v.Value("reason"), SkipHeld: true, DryRun: true}
	opts.Scope, err = v.scope()
	if err != nil {
		return opts, err
	}
	if day := v.Value("before"); day != "" {
		opts.Before, err = time.Parse(time.DateOnly, day)
		if err != nil || opts.Before.Year() < 1970 {
			return opts, errkind.Invalid.Errorf("%.40q is not a date such as 2026-01-31", day)
		}
		if opts.Before.After(time.Now().AddDate(0, 0, 2)) {
			return opts, errkind.Invalid.Errorf("%s is in the future, and would select every event", day)
		}
	}
	return opts, erase.Check(opts)
}

func dryRun(ctx context.Context, t *ledger.Tenant, j *job, opts record.EraseOptions) (err error) {
	opts.Progress = j.begin("Searching the events")
	opts.Session, j.Warnings, err = wholeSession(ctx, t, opts.Session)
	if err != nil {
		return err
	}
	found, err := erase.Erase(ctx, t, opts)
	if err != nil {
		return err
	}
	j.Erasure = &erasure{Options: opts, Erased: found}
	j.Warnings = append(j.Warnings, inFormsWords(found.Warnings)...)
	j.Erasure.Rewrites, err = erase.NeedsRewrite(ctx, t.Log().Ledger)
	if err != nil {
		return err
	}
	j.Erasure.MayScrub = true
	if j.Erasure.Rewrites {
		j.Erasure.MayScrub, err = mayRewrite(ctx, t)
	}
	return err
}

// mayRewrite is false for a server's admin if there are other tenants, whose writers would have to wait.
func mayRewrite(ctx context.Context, t *ledger.Tenant) (bool, error) {
	if t.CheckIsHost() == nil {
		return true, nil
	}
	tenants, err := t.Log().Ledger.LiveTenants(ctx)
	return slices.Equal(tenants, []string{t.Name()}), err
}

// inFormsWords rewords the flags of `deedlog erase` that the form has as fields.
func inFormsWords(warnings []string) (reworded []string) {
	fields := strings.NewReplacer("Add --mentions", `Choose "Also mentions"`, "--run or --session", "run or session")
	for _, warning := range warnings {
		reworded = append(reworded, fields.Replace(warning))
	}
	return reworded
}

// confirmErasure takes nothing from the form but the dry run's id, and whether to scrub.
func (s *Screens) confirmErasure(v visit) error {
	dry, err := s.jobs.named(v, dryRunJob)
	if err != nil {
		return s.refuseErasure(v, err)
	}
	if !dry.viewFor(v).IsDone {
		return s.refuseErasure(v, errkind.Conflict.Errorf("the dry run has no result, so nothing is erased"))
	}
	opts := dry.Erasure.Options
	opts.DeferScrub = true
	wantsScrub := dry.Erasure.MayScrub && v.Value("later") == ""
	j := &job{kind: erasureJob, Title: "Erasure"}
	return s.startErasureJob(v, j, func(ctx context.Context) error {
		opts.Progress = j.begin("Erasing")
		erased, err := erase.Confirm(ctx, v.tenant, opts, dry.Erasure.Erased)
		if err != nil {
			return err
		}
		j.Erasure = &erasure{Options: opts, Erased: erased}
		j.Warnings = inFormsWords(erased.Warnings)
		for _, outdated := range s.jobs.of(j.tenant, packageJob, assessmentJob, dryRunJob) {
			s.jobs.discard(outdated)
		}
		j.Erasure.IsScrubbed = wantsScrub && s.scrub(ctx, v.tenant, j)
		if !j.Erasure.IsScrubbed {
			s.background.log.Warn("erased bytes stay in the ledger's files until you run `deedlog scrub`", "tenant", j.tenant)
		}
		return nil
	})
}

// scrub reports whether it has succeeded. The erasure stands either way.
func (s *Screens) scrub(ctx context.Context, t *ledger.Tenant, j *job) bool {
	j.begin("Removing the bytes")
	_, err := erase.Scrub(ctx, t.Log().Ledger)
	if err != nil {
		s.background.log.Error("the database is not scrubbed after an erasure", "error", err)
	}
	return err == nil
}
