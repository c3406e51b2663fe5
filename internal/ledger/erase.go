package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// Erase removes the meta, salts and vault content of the selected events, records
// that in the ledger, and then calls [Ledger.Scrub]. It cannot be undone. Every
// hash stays, so evidence from before and after verifies, and a step that has a
// [Step.Key] is not recorded again. docs/reference/erasure.md says what it does not reach.
//
// The result is also valid with [ErrHeld] and [ErrUnscrubbed].
func (l *Ledger) Erase(ctx context.Context, tenant string, opts EraseOptions) (Erased, error) {
	opts, err := eraseDefaults(opts)
	if err != nil {
		return Erased{}, err
	}
	if !opts.DryRun {
		if err := l.mayWrite(ctx); err != nil {
			return Erased{}, err
		}
	}
	erased, err := l.erase(ctx, tenant, opts)
	for errors.Is(err, errReplan) {
		erased, err = l.erase(ctx, tenant, opts)
	}
	if err == nil && !opts.DryRun && !opts.DeferScrub {
		// Whatever stops the scrub, the caller must learn that the erasure stands.
		if _, err = l.Scrub(ctx); err != nil && !errors.Is(err, ErrUnscrubbed) {
			err = errUnscrubbed(err)
		}
	}
	return erased, err
}

func eraseDefaults(o EraseOptions) (EraseOptions, error) {
	if err := checkScope(o.Scope); err != nil {
		return o, err
	}
	switch {
	case o.Scope == Scope{} && o.Before.IsZero():
		return o, errors.New("say what to erase: a run, a session, a person or an age")
	case o.Mentions && o.Person == "":
		return o, errors.New("mentions are of a person; name one")
	case o.Before.Year() > 9999:
		return o, errors.New("the time is after the year 9999")
	case o.Reason == "" && o.Scope == Scope{}:
		o.Reason = "retention"
	case o.Reason == "":
		o.Reason = "request"
	case names(o.Reason, o.Person):
		return o, errors.New("the reason stays in the ledger for good, so it must not name the person")
	}
	return o, format.CheckReason(o.Reason)
}

// names reports whether a code has a word of a person's name.
func names(code, person string) bool {
	name, _, _ := strings.Cut(filter.Folded(person), "@")
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return slices.ContainsFunc(strings.Split(code, "-"), func(word string) bool { return len(word) > 1 && slices.Contains(words, word) })
}

var errReplan = errors.New("a hold or another erasure came in between")

// erase searches without the write lock, so that recording goes on meanwhile.
func (l *Ledger) erase(ctx context.Context, tenant string, opts EraseOptions) (Erased, error) {
	p, err := l.planErasure(ctx, tenant, opts)
	switch {
	case err != nil:
		return Erased{}, err
	case p.Held > 0 && !opts.SkipHeld:
		return p.Erased, fmt.Errorf("%w: %s", ErrHeld, p.heldText())
	case opts.DryRun || p.Events == 0:
		return p.Erased, nil
	}
	if err := p.checkNoRelay(); err != nil {
		return Erased{}, err
	}
	err = l.store.WriteAlone(ctx, p.RecordedIn, func(tx *store.Tx) error {
		changed, err := tx.HoldsOrErasuresAfter(p.recordedUpTo)
		if changed || err != nil {
			return cmp.Or(err, errReplan)
		}
		p.Erasures, err = tx.Erase(tenant, format.Ranges(p.Seqs), opts.Reason)
		return err
	})
	if err != nil {
		return Erased{}, err
	}
	return p.Erased, nil
}

// Scrub rewrites the database's files, if an erasure has left bytes in them, and
// reports whether it had to. Writers wait meanwhile, and fail after 30 seconds:
// docs/reference/erasure.md says how long it takes. It may renumber the rowids of a table
// of the caller's that has no INTEGER PRIMARY KEY.
func (l *Ledger) Scrub(ctx context.Context) (scrubbed bool, err error) {
	if l.withinMutate(ctx) {
		return false, errWithinMutate
	}
	if pending, err := l.unscrubbed(ctx); !pending {
		return false, err
	}
	if err := l.store.Scrub(ctx); err != nil {
		return false, errUnscrubbed(err)
	}
	return true, nil
}

// errUnscrubbed does not wrap its cause, so that an interruption does not pass for
// a harmless one.
func errUnscrubbed(cause error) error {
	return fmt.Errorf("%w: %s\nRun `deedlog scrub` to finish it", ErrUnscrubbed, cause.Error())
}

// unscrubbed reports whether an erasure is waiting for [Ledger.Scrub].
func (l *Ledger) unscrubbed(ctx context.Context) (bool, error) { return l.store.Unscrubbed(ctx) }
