package verify

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkArchive checks each tenant's folder, and the package around them if there is one.
func (v *verifier) checkArchive(ctx context.Context, l *layout, report *Report) error {
	if len(l.tenants) == 0 {
		v.findings.AddAfter(0, sequence.Finding{Reason: sequence.NoEvents, Detail: "there is no <tenant>/seg-*.jsonl file here"})
		return nil
	}
	var err error
	v.pack, err = v.openPackage(l)
	if err != nil {
		return err
	}
	var lastManifest *format.Manifest
	for _, folder := range l.tenants {
		t := v.newTenant(folder)
		r, err := t.check(ctx)
		if err != nil {
			return err
		}
		report.Ranges[folder.tenant] = r
		if r.TimedToSeq < t.lastDeedOfPeriod {
			v.periodNotTimed = true
		}
		if v.pack == nil {
			t.checkNoPackage(l)
		}
		lastManifest = t.lastManifest
	}
	if v.pack == nil {
		return nil
	}
	return v.pack.checkDocuments(ctx, lastManifest, report)
}
