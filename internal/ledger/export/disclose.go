package export

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/vault/disclosure"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// Disclose returns a file with steps of a run, and the salts and exact content that open their commitments.
func Disclose(ctx context.Context, r *ledger.VaultReading, run uint64, opts record.DiscloseOptions) (record.Evidence, error) {
	d, err := disclosure.New(opts)
	if err != nil {
		return record.Evidence{}, err
	}
	if err := eachSecret(ctx, r.Log(), run, opts.Only, d.Add); err != nil {
		return record.Evidence{}, err
	}
	ev, err := d.Finish(ctx, r.Log().Origin(), run)
	if err != nil {
		return record.Evidence{}, err
	}
	if err := r.Record(ctx, d.Opened()); err != nil {
		return record.Evidence{}, err
	}
	if r.Unrecorded != nil {
		ev.Warnings = append(ev.Warnings, reading.NotRecorded(r.Unrecorded))
	}
	return ev, nil
}

// maxSecrets bounds what a server holds in memory for one disclosure.
const maxSecrets = 128 << 20

// Secrets returns the salts and the encrypted content of some steps of a run. With them a disclosure
// is made on another host, so that the vault's secret key need not come to this one.
func Secrets(ctx context.Context, r *ledger.VaultReading, run uint64, only string) (disclosure.Secrets, error) {
	secrets := disclosure.Secrets{Origin: r.Log().Origin(), Run: run}
	size := 0
	var entries []uint64
	err := eachSecret(ctx, r.Log(), run, only, func(step disclosure.Secret) error {
		size += len(step.Meta) + len(step.Entry)
		if size > maxSecrets {
			return remedy.ChooseFewerSteps.For(errkind.Invalid.Errorf("these steps are over the limit of %d MiB", maxSecrets>>20))
		}
		if step.Entry != nil {
			entries = append(entries, step.Seq)
		}
		secrets.Steps = append(secrets.Steps, step)
		return nil
	})
	if err != nil {
		return secrets, err
	}
	return secrets, r.Record(ctx, entries)
}

// eachSecret visits the chosen steps with their salts and vault entries.
func eachSecret(ctx context.Context, log ledger.Log, id uint64, only string, visit func(disclosure.Secret) error) error {
	run, err := log.Run(ctx, id)
	if err != nil {
		return err
	}
	chosen, err := chosenSteps(run, only)
	if err != nil {
		return err
	}
	return eachStep(ctx, log, run, func(index uint64, e *format.Event) error {
		if !chosen.Has(index) {
			return nil
		}
		salts, entry, err := log.Ledger.Store.Secrets(ctx, log.Tenant, e.Seq)
		if err != nil {
			return err
		}
		return visit(disclosure.Secret{Index: index, Meta: e.Meta, Salts: salts, Entry: entry, Seq: e.Seq})
	})
}
