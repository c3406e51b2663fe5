package verify

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A pack is the state of checking what a package has beside its archive.
type pack struct {
	*verifier
	layout *layout
	root   string // the folder of its manifest

	manifest  *format.Package // nil if it is bad, and then the rest is unset
	ownPeriod format.Period
	sealedBy  *format.Event
}

// openPackage returns nil if there is no package's manifest above the archive. Otherwise the
// package's period applies, unless it had not ended or the auditor asks for a part of it.
func (v *verifier) openPackage(l *layout) (*pack, error) {
	archive := path.Dir(l.tenants[0].path)
	if path.Base(archive) != format.PackageArchive {
		return nil, nil
	}
	p := &pack{verifier: v, layout: l, root: path.Dir(archive)}
	err := p.readManifest()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case isUnreadable(err):
		return nil, err
	case err != nil:
		p.reportManifest(sequence.BadPackage, "%v", err)
		return p, nil
	}

	if v.period == nil {
		if !p.manifest.Interim {
			v.period = &p.ownPeriod
		}
		return p, nil
	}
	asksForMore := v.period.Start.Before(p.ownPeriod.Start) || v.period.End.After(p.ownPeriod.End)
	if asksForMore {
		p.reportManifest(sequence.PeriodIncomplete, "the package is for the period %s", p.ownPeriod)
	}
	return p, nil
}

func (p *pack) readManifest() error {
	text, err := p.files.readSmall(path.Join(p.root, format.PackageManifest))
	if err != nil {
		return err
	}
	manifest, err := format.ParsePackage(text)
	if err != nil {
		return err
	}
	sealedBy, err := manifest.Seal.Parse()
	if err != nil {
		return err
	}
	p.manifest = manifest
	p.sealedBy = sealedBy
	p.ownPeriod, _ = format.ParsePeriod(manifest.Period) // the manifest's parser has checked it
	return nil
}

func (p *pack) reportFile(name, reason, detail string, args ...any) {
	p.reportLast(sequence.Finding{
		Reason: reason,
		Tenant: p.layout.tenants[0].tenant,
		File:   path.Join(p.root, name),
		Detail: fmt.Sprintf(detail, args...),
	})
}

func (p *pack) reportManifest(reason, detail string, args ...any) {
	p.reportFile(format.PackageManifest, reason, detail, args...)
}

// checkInterim keeps the package's own word from excusing an archive that lacks part of its period.
func (p *pack) checkInterim(r Range) {
	if !p.manifest.Interim {
		return
	}
	hadEnded := max(r.LastAt, p.sealedBy.OccurredAt) >= format.Timestamp(p.ownPeriod.End)
	mayLackStart := r.StartsMidChain && r.FirstAt >= format.Timestamp(p.ownPeriod.Start)
	switch {
	case hadEnded:
		p.reportManifest(sequence.PeriodIncomplete,
			"it says that the period %s had not ended, and it was sealed after that", p.ownPeriod)
	case mayLackStart:
		p.reportManifest(sequence.PeriodIncomplete,
			"the first event is dated %s, so earlier events of the period %s may be left out", r.FirstAt, p.ownPeriod)
	}
}

// checkNoPackage keeps a package that was taken apart from passing as an archive.
func (t *tenant) checkNoPackage(l *layout) {
	madeForPackage := t.lastManifest != nil && t.lastManifest.Packaged
	for _, name := range l.others {
		isManifest := path.Base(name) == format.PackageManifest
		isDocument := path.Base(name) == format.PackageReport || path.Base(path.Dir(name)) == format.PackageOSCAL
		if isManifest || (madeForPackage && isDocument) {
			detail := fmt.Sprintf("this is part of a package, whose archive must be the folder %s beside %s",
				format.PackageArchive, format.PackageManifest)
			t.reportLast(sequence.Finding{Reason: sequence.BadPackage, Tenant: t.folder.tenant, File: name, Detail: detail})
			return
		}
	}
	if madeForPackage && len(l.others) > 0 {
		t.reportLast(sequence.Finding{
			Reason: sequence.PackageFileUnlisted,
			Tenant: t.folder.tenant,
			File:   l.others[0],
			Detail: "the archive is of a package, whose manifest is not here to vouch for this file",
		})
	}
}
