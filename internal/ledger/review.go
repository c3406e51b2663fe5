package ledger

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/record"
)

// Review records that the caller has looked at a finding. It checks that the finding's step exists,
// but not its rule, which may be a team's own.
func (t *Tenant) Review(ctx context.Context, id string, opts record.ReviewOptions) (record.Receipt, error) {
	meta, err := t.newReview(id, opts)
	if err != nil {
		return record.Receipt{}, errkind.Invalid.Mark(err)
	}
	_, seq, err := finding.ParseID(id)
	if err != nil {
		return record.Receipt{}, err
	}
	subject := format.Upkeep(format.ActionReview)
	subject.Actor = t.caller.actor(subject.Actor)
	subject.TargetKind = format.TargetSession
	subject.TargetID, meta.Person, err = t.sessionAndPersonOf(ctx, seq)
	if err != nil {
		return record.Receipt{}, err
	}
	// A crash leaves the finding open, or the whole review.
	return commit(ctx, t, store.Needs{}, func(tx *store.Tx) (record.Receipt, error) {
		return ReceiptOf(tx.Append(store.Draft{Subject: subject, Meta: format.Encode(meta)})), nil
	})
}

func (t *Tenant) newReview(id string, opts record.ReviewOptions) (format.Review, error) {
	meta := format.Review{Finding: id, Note: strings.TrimSpace(opts.Note), Owner: t.caller.token.Owner, Name: opts.Reviewer}
	switch {
	case meta.Note == "":
		return meta, errors.New("a review needs a note that says what was found")
	case t.caller.isHost:
		meta.Account, meta.Host = here.Names()
	case opts.Reviewer != "":
		return meta, api.ErrNamedReviewer
	}
	return meta, errors.Join(format.CheckField("note", meta.Note), format.CheckField("reviewer", meta.Name))
}

// sessionAndPersonOf returns the session in which a step is recorded, and whose the step is.
func (t *Tenant) sessionAndPersonOf(ctx context.Context, seq uint64) (session, person string, err error) {
	log := t.Log()
	row, err := log.Step(ctx, seq)
	if err != nil {
		return "", "", err
	}
	var step format.Step
	if row == nil || !row.IsStep() || format.DecodeMeta(row.Meta, &step) != nil {
		return "", "", errkind.NotFound.Errorf("tenant %s has no such finding, since event %d is no step or is erased", t.name, seq)
	}
	run, err := log.Run(ctx, row.Run())
	if step.Relay {
		step.Owner = ""
	}
	return run.Session, cmp.Or(step.Owner, step.User), err
}

// Reviews returns the latest review of each finding.
func (t *Tenant) Reviews(ctx context.Context) (finding.Reviews, error) {
	rows, err := t.ledger.Store.Reviews(ctx, t.name)
	reviews := finding.Reviews{}
	for _, row := range rows {
		reviews.Add(record.EntryOf(&row.Event))
	}
	return reviews, err
}
