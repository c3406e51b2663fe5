// Package retention keeps a tenant's policy, and applies it. As events age they lose first their
// content, then their details, and then leave the database:
//
//	recorded        content         details                    events
//	   |---------------|---------------|--------------------------|------------->
//	                vault entry     meta and salts are       archived, verified,
//	                is deleted      erased; hashes stay      and pruned
//
// The policy is a signed event, so every host finds the same one, and nobody with only the database can shorten it.
package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/lifetime"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
)

// A policy is a [record.Policy] that has been parsed, with the event that states it.
type policy struct {
	content, details, events lifetime.Lifetime
	archive                  string

	seq             uint64
	setAt, statedAt string
	setIn           string
}

func parse(p record.Policy) (parsed policy, err error) {
	parsed.archive = p.Archive
	parsed.content, err = lifetime.Parse(p.Content)
	if err != nil {
		return policy{}, err
	}
	parsed.details, err = lifetime.Parse(p.Details)
	if err != nil {
		return policy{}, err
	}
	parsed.events, err = lifetime.Parse(p.Events)
	return parsed, err
}

func (p policy) check() error {
	prunes := p.events.IsSet()
	switch {
	case p.content.Outlasts(p.details), p.content.Outlasts(p.events), p.details.Outlasts(p.events):
		return errors.New("content cannot be kept longer than details, nor either of them longer than events")
	case prunes && p.archive == "":
		return errors.New("events leave the database only for an archive; name a folder or a bucket for it")
	case !prunes && p.archive != "":
		return errors.New("an archive is for events that are pruned; say how long events are kept")
	case prunes && !cloud.IsBucket(p.archive) && !filepath.IsAbs(p.archive):
		return errors.New("the archive's folder must be an absolute path")
	}
	return format.CheckField("archive", p.archive)
}

func (p policy) plain() record.Policy {
	return record.Policy{Content: p.content.String(), Details: p.details.String(), Events: p.events.String(), Archive: p.archive}
}

// event states the policy, for the first time or again.
func (p policy) event() store.Draft {
	plain := p.plain()
	meta := format.RetentionMeta{Content: plain.Content, Details: plain.Details, Events: plain.Events, Archive: p.archive, SetAt: p.setAt}
	return store.Draft{Subject: format.Upkeep(format.ActionRetention), Meta: format.Encode(meta)}
}

// cutoffs are the starts of the oldest days that are kept. Each is zero if all is kept.
type cutoffs struct{ content, details, events time.Time }

// cutoffs lets no part outlast the whole.
func (p policy) cutoffs(now time.Time) cutoffs {
	later := func(a, b time.Time) time.Time {
		if a.After(b) {
			return a
		}
		return b
	}
	c := cutoffs{events: p.events.Cutoff(now)}
	c.details = later(p.details.Cutoff(now), c.events)
	c.content = later(p.content.Cutoff(now), c.details)
	return c
}

func parseAndCheck(p record.Policy) (policy, error) {
	parsed, err := parse(p)
	if err != nil {
		return policy{}, errkind.Invalid.Mark(err)
	}
	return parsed, errkind.Invalid.Mark(parsed.check())
}

// Set records a policy in place of the last one, and returns the seq of that event. It deletes nothing.
func Set(ctx context.Context, t *ledger.Tenant, p record.Policy) (seq uint64, err error) {
	if err := t.CheckIsHost(); err != nil {
		return 0, err
	}
	parsed, err := parseAndCheck(p)
	if err != nil {
		return 0, err
	}
	log := t.Log()
	if parsed.archive != "" {
		if err := prepareArchive(ctx, parsed.archive, log.Tenant); err != nil {
			return 0, err
		}
	}
	err = log.Write(ctx, func(tx *store.Tx) error {
		// A slip in the tenant's name must not pass for a policy.
		if tx.Head().Seq == 0 {
			return log.ErrNoEvents()
		}
		seq = tx.Append(parsed.event()).Seq
		return nil
	})
	return seq, err
}

// prepareArchive finds a place that cannot be used now, and not when the first events are due.
func prepareArchive(ctx context.Context, place, tenant string) error {
	if !cloud.IsBucket(place) {
		if err := durable.MkdirAllMode(place, 0o777); err != nil {
			return fmt.Errorf("the archive's folder cannot be made: %w", err)
		}
	}
	shelf, err := archive.OpenShelf(ctx, place, tenant)
	if err != nil {
		return err
	}
	defer shelf.Close()
	_, err = shelf.Segments(ctx)
	return err
}

// policyOf returns the zero policy if none was ever set. A retired tenant has that of its heir.
func policyOf(ctx context.Context, log ledger.Log) (policy, error) {
	heir, err := log.Heir(ctx)
	if err != nil {
		return policy{}, err
	}
	row, err := heir.Ledger.Store.NewestPolicy(ctx, heir.Tenant)
	if err != nil || row == nil {
		return policy{}, err
	}
	public, err := heir.Ledger.Keyring.Read()
	if err != nil {
		return policy{}, err
	}
	var meta format.RetentionMeta
	if !ledger.IsOwn(public, row) || format.DecodeMeta(row.Meta, &meta) != nil {
		const detail = "it is not a policy that the ledger has signed"
		finding := sequence.Finding{Reason: sequence.EventSigInvalid, Tenant: heir.Tenant, Seq: row.Seq, Detail: detail}
		return policy{}, ledger.Damage("no policy is applied", finding)
	}
	p, err := parse(record.Policy{Content: meta.Content, Details: meta.Details, Events: meta.Events, Archive: meta.Archive})
	p.seq = row.Seq
	p.setAt = cmp.Or(meta.SetAt, row.OccurredAt)
	p.statedAt = row.OccurredAt
	p.setIn = heir.Tenant
	if heir != log {
		p.details = cmp.Or(p.details, p.events)
		p.events = lifetime.Lifetime{} // it can record no pruning
	}
	return p, err
}
