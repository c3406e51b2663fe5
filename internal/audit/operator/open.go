// Package operator gives a ledger's operator their own records, for package audit to write documents about,
// and makes packages. It exports them and verifies the export, so that no document rests on the database.
//
// Nothing here looks at a token's scope. A server checks that first, as it does for an export.
package operator

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// OpenOptions says which of a ledger's own records to open. The zero value opens all.
type OpenOptions struct {
	// Period is as in [record.ExportOptions].
	Period string
	// Keep, if set, is the path at which the archive is kept for an auditor. It then needs every
	// signature that the trust file requires. By default it is only read, and removed afterwards.
	Keep string
	// Progress, if set, is told how far the export has come, and then the verifier.
	Progress func(done, total int64)
}

// An Exporter hands over a tenant's archive and the keys for it, as a client of the server does.
type Exporter interface {
	Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error)
	Trust(context.Context) ([]byte, error)
}

// OpenTenant exports a tenant, and verifies that against the ledger's own keys. If the ledger is empty or
// damaged, its host gets records with that verdict, and a token gets the export's error.
func OpenTenant(ctx context.Context, t *ledger.Tenant, opts OpenOptions) (*audit.Records, error) {
	records, err := openExported(ctx, local{t}, t.Name(), opts)
	if refusal, isRefused := errors.AsType[exportError](err); isRefused && t.CheckIsHost() == nil {
		return verdictOnRefusal(ctx, t, refusal.error, opts)
	}
	return records, err
}

// OpenRemote exports a tenant through a server, and verifies that against the keys that the server names.
func OpenRemote(ctx context.Context, server Exporter, tenant string, opts OpenOptions) (*audit.Records, error) {
	return openExported(ctx, server, tenant, opts)
}

// local is the exporter for a tenant of an open ledger.
type local struct{ *ledger.Tenant }

func (l local) Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error) {
	return export.Archive(ctx, l.Log().Ledger, l.Caller(), path, opts)
}

// An exportError comes from the export, and not from what follows it.
type exportError struct{ error }

func (e exportError) Unwrap() error { return e.error }

func openExported(ctx context.Context, from Exporter, tenant string, opts OpenOptions) (_ *audit.Records, err error) {
	var period format.Period
	if opts.Period != "" {
		period, err = format.ParsePeriod(opts.Period)
		if err != nil {
			return nil, errkind.Invalid.Mark(err)
		}
	}
	records := &audit.Records{ByOperator: true}
	defer func() {
		if err != nil {
			records.Close()
		}
	}()
	path := opts.Keep
	forReading := path == ""
	if forReading {
		records.Scratch, err = os.MkdirTemp("", "deedlog-evidence-")
		if err != nil {
			return nil, err
		}
		path = filepath.Join(records.Scratch, "archive.zip")
	}
	interim := time.Now().Before(period.End)
	exported, err := from.Export(ctx, path, record.ExportOptions{
		Tenants:    []string{tenant},
		Period:     opts.Period,
		ForReading: forReading,
		Progress:   opts.Progress,
	})
	if err != nil {
		return nil, exportError{err}
	}
	records.Evidence, err = verifyOwn(ctx, from, path, evidence.Options{
		Options:    verify.Options{Period: opts.Period, Progress: opts.Progress},
		Interim:    interim,
		ForReading: forReading,
	})
	if err != nil {
		return nil, err
	}
	records.Warnings = exported[0].Warnings
	if records.Pending != "" {
		records.Warnings = append(records.Warnings, records.Pending)
	}
	return records, nil
}

// verifyOwn gives the verifier no outside checkpoint, for the operator holds nothing apart from the ledger.
func verifyOwn(ctx context.Context, from Exporter, path string, opts evidence.Options) (*evidence.Evidence, error) {
	trust, err := from.Trust(ctx)
	if err != nil {
		return nil, err
	}
	opts.Trust = trust
	ev, err := evidence.Open(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	ev.Progress = nil
	return ev, nil
}

// verdictOnRefusal turns an export that was refused into a verdict, if the ledger is empty or damaged.
// Otherwise it returns the refusal.
func verdictOnRefusal(ctx context.Context, t *ledger.Tenant, refusal error, opts OpenOptions) (*audit.Records, error) {
	_, isOfFileSystem := errors.AsType[*fs.PathError](refusal)
	if isOfFileSystem || ctx.Err() != nil {
		return nil, refusal
	}
	l := t.Log().Ledger
	check := record.CheckOptions{Tenants: []string{t.Name()}, Progress: opts.Progress}
	if all, err := l.Tenants(ctx); err == nil && len(all) == 0 {
		check.Tenants = nil // a slip in a tenant's name is an error only where there are tenants
	}
	report, err := recovery.Check(ctx, l, check)
	if err != nil {
		return nil, refusal
	}
	if report.Verdict != verify.Failed {
		isEmpty := len(report.Ranges) == 0 && errkind.Of(refusal) == errkind.NotFound
		if !isEmpty {
			return nil, refusal
		}
		report = &verify.Report{Verdict: verify.NotEstablished, Ledger: report.Ledger}
	}
	ev, err := evidence.None(report, t.Name(), opts.Period)
	if err != nil {
		return nil, err
	}
	return &audit.Records{Evidence: ev, ByOperator: true}, nil
}
