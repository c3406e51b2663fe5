// Package erase removes the details of events for good, and keeps the legal holds that forbid it.
// Every hash stays, so evidence from before and after an erasure verifies.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Erase removes the meta, salts and vault content of the selected events, records that, and then
// calls [Scrub]. The result is also valid with [record.ErrHeld] and [record.ErrUnscrubbed].
func Erase(ctx context.Context, t *ledger.Tenant, opts record.EraseOptions) (record.Erased, error) {
	return erase(ctx, t, opts, nil)
}

// Confirm erases just the events that a dry run with these options has listed. Any that have come since are kept,
// and if one of those listed can no longer be erased, none is.
func Confirm(ctx context.Context, t *ledger.Tenant, opts record.EraseOptions, dryRun record.Erased) (record.Erased, error) {
	if len(dryRun.Seqs) == 0 {
		return record.Erased{}, errkind.Invalid.Errorf("the dry run has found nothing to erase")
	}
	opts.DryRun = false
	return erase(ctx, t, opts, dryRun.Seqs)
}

// erase takes all that is selected if confirmed is nil.
func erase(ctx context.Context, t *ledger.Tenant, opts record.EraseOptions, confirmed format.Ranges) (record.Erased, error) {
	if err := t.CheckIsHostOrPerson(); err != nil {
		return record.Erased{}, err
	}
	if err := Check(opts); err != nil {
		return record.Erased{}, err
	}
	log := t.Log()
	if !opts.DryRun {
		if err := log.Ledger.MayWrite(ctx); err != nil {
			return record.Erased{}, err
		}
	}
	erased, err := planAndErase(ctx, t, opts, confirmed)
	for errors.Is(err, errReplan) {
		erased, err = planAndErase(ctx, t, opts, confirmed)
	}
	if err != nil || opts.DryRun {
		return erased, err
	}
	// Whatever stops the rest, the caller must learn that the erasure stands.
	err = ClearRows(ctx, log)
	if err == nil && !opts.DeferScrub {
		_, err = Scrub(ctx, log.Ledger)
	}
	if err != nil && !errors.Is(err, record.ErrUnscrubbed) {
		err = errUnscrubbed(err)
	}
	return erased, err
}

// Check refuses options that are wrong in any ledger.
func Check(opts record.EraseOptions) error { return errkind.Invalid.Mark(checkOptions(opts)) }

func checkOptions(o record.EraseOptions) error {
	if err := checkScope(o.Scope); err != nil {
		return err
	}
	switch {
	case o.Scope == record.Scope{} && o.Before.IsZero():
		return errors.New("say what to erase: a run, a session, a person or an age")
	case o.Mentions && o.Person == "":
		return errors.New("mentions are of a person; name one")
	case o.Before.Year() > 9999:
		return errors.New("the time is after the year 9999")
	case hasWordOfName(o.Reason, o.Person):
		return errors.New("the reason stays in the ledger for good, so it must not name the person")
	}
	return format.CheckReason(reasonOf(o))
}

func reasonOf(o record.EraseOptions) string {
	switch {
	case o.Reason != "":
		return o.Reason
	case o.Scope == record.Scope{}:
		return "retention"
	}
	return "request"
}

// hasWordOfName reports whether a code has a word of a person's name.
func hasWordOfName(code, person string) bool {
	name, _, _ := strings.Cut(filter.Folded(person), "@")
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	isOfName := func(word string) bool { return len(word) > 1 && slices.Contains(words, word) }
	return slices.ContainsFunc(strings.Split(code, "-"), isOfName)
}

var (
	errReplan   = errors.New("a hold or another erasure came in between")
	errOutdated = errkind.Conflict.Errorf("nothing is erased, since some events of the dry run are now held, erased or not selected; " +
		"make another dry run")
)

// planAndErase searches without the write lock, so that recording goes on meanwhile.
func planAndErase(ctx context.Context, t *ledger.Tenant, opts record.EraseOptions, confirmed format.Ranges) (record.Erased, error) {
	p := newPlan(t, opts)
	p.confirmed = confirmed
	if err := p.fill(ctx); err != nil {
		return record.Erased{}, err
	}
	if err := p.explain(ctx); err != nil {
		return record.Erased{}, err
	}
	if confirmed != nil && !slices.Equal(p.seqs, confirmed) {
		return record.Erased{}, errOutdated
	}
	if p.Held > 0 && !opts.SkipHeld {
		return p.Erased, fmt.Errorf("%w: %s", record.ErrHeld, p.heldText())
	}
	if opts.DryRun || p.Events == 0 {
		return p.Erased, nil
	}
	if err := p.people.checkNoRelay(opts.NoRelay); err != nil {
		return record.Erased{}, err
	}
	if err := p.record(ctx, t); err != nil {
		return record.Erased{}, err
	}
	return p.Erased, nil
}

// record appends the whole erasure at once. A crash leaves none of it, or all of it on record and the rows that are left to a scrub.
func (p *plan) record(ctx context.Context, t *ledger.Tenant) error {
	return p.log.Ledger.Store.WriteAlone(ctx, p.RecordedIn, func(tx *store.Tx) (err error) {
		if err := checkNoChangeAfter(tx, p.recordedUpTo); err != nil {
			return err
		}
		p.Erasures, err = eraseIn(tx, t, p.seqs, reasonOf(p.opts))
		return err
	})
}

func checkNoChangeAfter(tx *store.Tx, seq uint64) error {
	changed, err := tx.HoldsOrErasuresAfter(seq)
	if err == nil && changed {
		return errReplan
	}
	return err
}

// eraseIn returns the seqs of the events that record the erasure. Each has its own author.
func eraseIn(tx *store.Tx, t *ledger.Tenant, seqs format.Ranges, reason string) (erasures []uint64, err error) {
	for listed := range slices.Chunk(seqs, format.MaxErasureRanges) {
		if err := t.NameAuthor(tx); err != nil {
			return nil, err
		}
		recorded, err := tx.Erase(t.Name(), listed, reason)
		if err != nil {
			return nil, err
		}
		erasures = append(erasures, recorded)
	}
	return erasures, nil
}
