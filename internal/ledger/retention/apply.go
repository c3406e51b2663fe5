package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// windowEvents is how many events one erasure looks at, and how many one segment of the archive has at most.
const windowEvents = 20_000

var errPolicyChanged = errors.New("the policy has changed meanwhile")

// An application is one call of Apply.
type application struct {
	*survey
	expiry erase.Expiry
	done   record.Retained

	progress       func(done, total int64)
	reached, total uint64
}

// Apply deletes what a tenant's policy no longer keeps and no hold covers, and scrubs. Recording goes on
// meanwhile. Each step can be repeated after a crash, and the result is also valid with an error.
func Apply(ctx context.Context, t *ledger.Tenant, opts record.RetentionOptions) (record.Retained, error) {
	if err := t.CheckIsHost(); err != nil {
		return record.Retained{}, err
	}
	a := &application{progress: opts.Progress, done: record.Retained{Warnings: []string{}}}
	a.expiry = erase.Expiry{Tenant: t, CheckPolicy: a.checkPolicy}
	err := a.run(ctx, t)
	for errors.Is(err, errPolicyChanged) {
		err = a.run(ctx, t)
	}
	if a.survey == nil || a.policy.seq == 0 {
		return a.done, err
	}
	// What has been erased is scrubbed, even if the archive cannot be written.
	_, scrubErr := erase.Scrub(ctx, t.Log().Ledger)
	return a.done, errors.Join(err, scrubErr)
}

func (a *application) run(ctx context.Context, t *ledger.Tenant) error {
	p, err := policyOf(ctx, t.Log())
	if err != nil || p.seq == 0 {
		return err
	}
	if err := t.Log().Ledger.MaySign(ctx); err != nil {
		return err
	}
	if err := t.Log().Ledger.Store.CheckMayErase(ctx); err != nil {
		return err
	}
	if err := restate(ctx, t.Log(), p); err != nil {
		return err
	}
	a.survey, err = newSurvey(ctx, t, p)
	if err != nil {
		return err
	}
	if err := a.warnOfSinks(ctx); err != nil {
		return err
	}
	a.reached = 0
	a.total = sizeOf(a.details) + sizeOf(a.events)
	if err := a.expireDetails(ctx); err != nil {
		return err
	}
	erased, err := a.expiry.Content(ctx, a.content)
	a.done.Content += erased
	if err != nil {
		return err
	}
	return a.prune(ctx)
}

// restate repeats the policy once on each day on which it is applied. So the evidence of every period
// shows what was in force, and no pruning takes the policy along.
func restate(ctx context.Context, log ledger.Log, p policy) error {
	today := log.Ledger.Now().UTC().Format(time.DateOnly)
	if p.statedAt >= today || p.setIn != log.Tenant {
		return nil
	}
	return log.Ledger.Store.WriteAlone(ctx, log.Tenant, func(tx *store.Tx) error {
		newest, err := tx.NewestPolicy()
		if err != nil {
			return err
		}
		if newest != p.seq {
			return errPolicyChanged
		}
		tx.Append(p.event())
		return nil
	})
}

// checkPolicy takes a policy that is only stated again for the same.
func (a *application) checkPolicy(ctx context.Context) error {
	now, err := policyOf(ctx, a.log)
	if err != nil {
		return err
	}
	if now.plain() != a.policy.plain() {
		return errPolicyChanged
	}
	a.policy = now
	return nil
}

// warnOfSinks lets the policy outrank a SIEM that has been away for as long as details are kept.
func (a *application) warnOfSinks(ctx context.Context) error {
	sink, upTo, err := a.log.Ledger.Store.LowestCursor(ctx, a.log.Tenant)
	if sink != "" && sizeOf(a.details) > 0 && upTo < a.details.To {
		a.warn("The sink %s has not been sent the events %d to %d, and they lose their details now.", sink, upTo+1, a.details.To)
	}
	return err
}

func (a *application) expireDetails(ctx context.Context) error {
	for from := a.details.From; from <= a.details.To; from += windowEvents {
		window := format.Span{From: from, To: min(from+windowEvents-1, a.details.To)}
		erased, err := a.expiry.Details(ctx, window)
		a.done.Details += erased
		if err != nil {
			return err
		}
		if err := a.log.Ledger.Store.SetDetailsExpiredTo(ctx, a.log.Tenant, window.To, a.newestLift); err != nil {
			return err
		}
		a.tick(window)
	}
	return nil
}

func (a *application) tick(window format.Span) {
	a.reached += sizeOf(window)
	if a.progress != nil {
		a.progress(int64(a.reached), int64(a.total))
	}
}

func (a *application) warn(text string, args ...any) {
	a.done.Warnings = append(a.done.Warnings, fmt.Sprintf(text, args...))
}
