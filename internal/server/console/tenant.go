package console

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// A tenant is a ledger's tenant, as one viewer's screens use it. It is an [activity.Ledger].
type tenant struct{ *ledger.Tenant }

func (t tenant) Vault(kind string) reading.Source {
	account, host := here.Names()
	return recordedReading{t.ReadVault(kind, account, host)}
}

// A recordedReading shows nothing unless the ledger has taken its event, also on the ledger's own host.
type recordedReading struct{ *ledger.VaultReading }

func (r recordedReading) Opened(ctx context.Context) error {
	if err := r.VaultReading.Opened(ctx); err != nil {
		return err
	}
	if r.Unrecorded != nil {
		return fmt.Errorf("no content is shown, since its opening cannot be recorded: %w", r.Unrecorded)
	}
	return nil
}

func (t tenant) Kept(ctx context.Context, seqs []uint64) (bool, error) {
	sizes, err := t.EntrySizes(ctx, seqs)
	return len(sizes) > 0, err
}

func (t tenant) Check(ctx context.Context, steps []*account.Step) (checkpoint uint64, err error) {
	var seqs []uint64
	for _, s := range steps {
		seqs = append(seqs, s.Seq)
	}
	events, cover, err := export.CheckEvents(ctx, t.Tenant, seqs)
	if err != nil {
		return 0, err
	}
	for i, e := range events {
		// The session and the source are the run's, which fails to be read if it was changed.
		run, err := t.Log().Run(ctx, e.Run())
		if err != nil {
			return 0, err
		}
		checked := account.Event{
			Seq:        e.Seq,
			Run:        run.ID,
			RecordedAt: ledger.StoredTime(e.OccurredAt),
			Actor:      e.Actor,
			Action:     e.Action,
			Session:    run.Session,
			Source:     run.Source,
			Meta:       e.Meta,
		}
		if !steps[i].WasParsedFrom(checked) {
			return 0, errkind.Conflict.Errorf("event %d is no longer as this page shows it, as after an erasure; reload the page", e.Seq)
		}
	}
	if cover == nil {
		return 0, nil
	}
	return cover.Size, nil
}

func (t tenant) IsSealed(ctx context.Context, id uint64) (bool, error) {
	run, err := t.Log().Run(ctx, id)
	return err == nil && !run.IsOpen(), err
}

func (t tenant) Capsule(ctx context.Context, steps []*account.Step) ([]byte, error) {
	var indexes []string
	for _, s := range steps {
		row, err := t.Log().Event(ctx, s.Seq)
		if err != nil {
			return nil, err
		}
		var meta format.Step
		if err := format.DecodeMeta(row.Meta, &meta); err != nil {
			return nil, fmt.Errorf("event %d has lost its details: %w", s.Seq, err)
		}
		indexes = append(indexes, decimal(meta.Index))
	}
	first := steps[0]
	capsule, err := export.Capsule(ctx, t.Tenant, first.Run, record.CapsuleOptions{Only: strings.Join(indexes, ",")})
	if err != nil {
		return nil, err
	}
	return capsule.File, t.RecordAccess(ctx, format.AccessCapsule, map[string]string{"run": decimal(first.Run), "seq": decimal(first.Seq)})
}

func (t tenant) Proof(ctx context.Context, step *account.Step) ([]byte, error) {
	proof, err := export.ProveEvent(ctx, t.Tenant, step.Seq, record.ProveOptions{})
	if err != nil {
		return nil, err
	}
	return proof.File, t.RecordAccess(ctx, format.AccessProof, map[string]string{"seq": decimal(step.Seq)})
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }

func (t tenant) RecordCSV(ctx context.Context, filters map[string]string) error {
	return t.RecordAccess(ctx, format.AccessCSV, filters)
}

func (t tenant) Review(ctx context.Context, finding, note string) error {
	_, err := t.Tenant.Review(ctx, finding, record.ReviewOptions{Note: note})
	return err
}
