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
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Erase removes the meta, salts and vault content of the selected events, records that, and then
// calls [Scrub]. The result is also valid with [record.ErrHeld] and [record.ErrUnscrubbed].
func Erase(ctx context.Context, t *ledger.Tenant, opts record.EraseOptions) (record.Erased, error) {
	if err := t.CheckIsHost(); err != nil {
		return record.Erased{}, err
	}
	if err := checkOptions(opts); err != nil {
		return record.Erased{}, errkind.Invalid.Mark(err)
	}
	log := t.Log()
	if !opts.DryRun {
		if err := log.Ledger.MayWrite(ctx); err != nil {
			return record.Erased{}, err
		}
	}
	erased, err := planAndErase(ctx, log, opts)
	for errors.Is(err, errReplan) {
		erased, err = planAndErase(ctx, log, opts)
	}
	if err != nil || opts.DryRun || opts.DeferScrub {
		return erased, err
	}
	// Whatever stops the scrub, the caller must learn that the erasure stands.
	_, err = Scrub(ctx, log.Ledger)
	if err != nil && !errors.Is(err, record.ErrUnscrubbed) {
		err = errUnscrubbed(err)
	}
	return erased, err
}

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

var errReplan = errors.New("a hold or another erasure came in between")

// planAndErase searches without the write lock, so that recording goes on meanwhile.
func planAndErase(ctx context.Context, log ledger.Log, opts record.EraseOptions) (record.Erased, error) {
	p, err := makePlan(ctx, log, opts)
	if err != nil {
		return record.Erased{}, err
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
	// A crash leaves both the cleared rows and the event, or neither.
	err = log.Ledger.Store.WriteAlone(ctx, p.RecordedIn, func(tx *store.Tx) error {
		changed, err := tx.HoldsOrErasuresAfter(p.recordedUpTo)
		if err != nil {
			return err
		}
		if changed {
			return errReplan
		}
		p.Erasures, err = tx.Erase(log.Tenant, format.Ranges(p.Seqs), reasonOf(opts))
		return err
	})
	if err != nil {
		return record.Erased{}, err
	}
	return p.Erased, nil
}

// Scrub rewrites the database's files, if an erasure has left bytes in them, and reports whether it had to.
func Scrub(ctx context.Context, l *ledger.Ledger) (scrubbed bool, err error) {
	if err := l.CheckOutsideMutate(ctx); err != nil {
		return false, err
	}
	pending, err := NeedsScrub(ctx, l)
	if err != nil || !pending {
		return false, err
	}
	if err := l.Store.Scrub(ctx); err != nil {
		return false, errUnscrubbed(err)
	}
	return true, nil
}

// NeedsScrub reports whether an erasure is waiting for [Scrub].
func NeedsScrub(ctx context.Context, l *ledger.Ledger) (bool, error) { return l.Store.Unscrubbed(ctx) }

// errUnscrubbed does not wrap its cause, so that an interruption does not pass for a harmless one.
func errUnscrubbed(cause error) error {
	return remedy.Scrub.For(remedy.Reword(cause, "%w: %s", record.ErrUnscrubbed, cause.Error()))
}
