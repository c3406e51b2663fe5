package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A pack is the state of checking what a package has beside its archive.
type pack struct {
	*verifier
	layout   *layout
	root     string          // the folder of its manifest
	manifest *format.Package // nil if it is bad
	sealedBy *format.Event
}

// openPackage returns nil if there is no package's manifest above the archive. Otherwise the
// package's period applies, unless it had not ended or the auditor asks for a part of it.
func (v *verifier) openPackage(l *layout) (*pack, error) {
	if len(l.tenants) == 0 {
		return nil, nil
	}
	archive := path.Dir(l.tenants[0].path)
	p := &pack{verifier: v, layout: l, root: path.Dir(archive)}
	text, err := v.files.small(path.Join(p.root, format.PackageManifest))
	switch {
	case errors.Is(err, fs.ErrNotExist), path.Base(archive) != format.PackageArchive:
		return nil, nil
	case unreadable(err):
		return nil, err
	case err == nil:
		p.manifest, err = format.ParsePackage(text)
	}
	if err == nil {
		p.sealedBy, err = p.manifest.Seal.Parse()
	}
	if err != nil {
		p.manifest = nil
		p.fault(format.PackageManifest, sequence.BadPackage, "%v", err)
		return p, nil
	}
	own, _ := format.ParsePeriod(p.manifest.Period) // the parser has checked it
	switch {
	case v.period == nil && !p.manifest.Interim:
		v.period = &own
	case v.period != nil && (v.period.Start.Before(own.Start) || v.period.End.After(own.End)):
		p.fault(format.PackageManifest, sequence.PeriodIncomplete, "the package is for the period %s", own)
	}
	return p, nil
}

func (p *pack) fault(name, reason, detail string, args ...any) {
	p.reportLast(sequence.Finding{Reason: reason, Tenant: p.layout.tenants[0].tenant, File: path.Join(p.root, name), Detail: fmt.Sprintf(detail, args...)})
}

// checkSeal checks the event that signs the manifest, and adds its checkpoint to the view.
func (p *pack) checkSeal(t *tenant, last *checkedSegment, view *logView) {
	fail := func(failed bool, reason, detail string, args ...any) bool {
		if failed {
			p.fault(format.PackageManifest, reason, detail, args...)
		}
		return failed
	}
	m, e := p.manifest, p.sealedBy
	if origin := t.config.CheckOrigin(m.Origin); fail(origin.Reason != "", origin.Reason, "%s", origin.Detail) {
		return
	}
	fail(format.Hash(t.manifests.Sum(nil)) != m.ManifestsSHA256, sequence.PackageMismatch, "the archive is not the one that was sealed")
	fail(e.Action != format.ActionPackage || e.Tenant != t.folder.tenant || e.Seq <= last.To || e.PayloadHash != m.PayloadHash(),
		sequence.PackageSealInvalid, "its event does not seal this manifest")
	if !fail(e.ComputeHash() != e.Hash, sequence.PackageSealInvalid, "its event's fields do not give its hash") &&
		fail(!t.checker.Signed(e), sequence.PackageSealInvalid, "its event is not signed by the key that is valid at seq %d", e.Seq) {
		p.trustMayBeWrong = true // the key may have changed since the archive's end
	}
	note, signatures := p.checkOwnNote(t.config, e, m.Seal.Checkpoint)
	if !p.checkIncluded(e, m.Seal.Proof, note) || last.root == nil {
		return
	}
	proof := format.Proof{From: last.To, To: note.Size, Hashes: m.Seal.Consistency}
	if fail(relate(format.Checkpoint{Size: last.To, Root: *last.root}, note.Checkpoint, []format.Proof{proof}) != consistent,
		sequence.LogInconsistent, "its seal is not shown to follow the archive's events") {
		return
	}
	view.ends, view.reached = append(view.ends, note.Checkpoint), note.Size

	// A checkpoint that is joined only to the archive says nothing for the documents.
	unmet := t.config.Unmet(signatures)
	keys := signatures.Keys
	for _, held := range p.checkpoints {
		s, fault := t.config.CheckNote(held)
		if fault.Reason != "" || held.Size < e.Seq || relate(note.Checkpoint, held.Checkpoint, p.proofs) != consistent {
			continue
		}
		keys = append(keys, s.Keys...)
		if t.config.Unmet(s) == nil {
			unmet = nil
		}
	}
	p.bases = append(p.bases, basis{
		tenant:         t.folder.tenant,
		last:           e.Seq,
		coverSize:      note.Size,
		eventKeys:      []format.PublicKey{t.checker.KeyAt(e.Seq)},
		checkpointKeys: keys,
	})
	fail(unmet != nil, sequence.RequirementUnmet, "its seal's checkpoint is not signed by %s, and no later one of yours that has all that is required is joined to it (`deedlog prove --from %d`)",
		strings.Join(unmet, ", "), note.Size)
}

// checkInterim keeps the package's own word from excusing an archive that lacks part of its period.
func (p *pack) checkInterim(r Range) {
	own, _ := format.ParsePeriod(p.manifest.Period)
	switch {
	case !p.manifest.Interim:
	case max(r.LastAt, p.sealedBy.OccurredAt) >= format.Timestamp(own.End):
		p.fault(format.PackageManifest, sequence.PeriodIncomplete, "it says that the period %s had not ended, and it was sealed after that", own)
	case r.StartsMidChain && r.FirstAt >= format.Timestamp(own.Start):
		p.fault(format.PackageManifest, sequence.PeriodIncomplete, "the first event is dated %s, so earlier events of the period %s may be left out", r.FirstAt, own)
	}
}

// checkDocuments checks every file beside the archive, and describes the package.
func (p *pack) checkDocuments(ctx context.Context, last *format.Manifest, r *Report) error {
	r.Evidence = Package
	if p.manifest == nil {
		r.Unchecked = nil
		return nil
	}
	m := p.manifest
	r.Package = &Sealed{Period: m.Period, Interim: m.Interim, Framework: m.Framework, Seq: p.sealedBy.Seq, At: p.sealedBy.OccurredAt, Files: []string{}}
	listed := []string{path.Join(p.root, format.PackageManifest)}
	for _, f := range m.Files {
		name := path.Join(p.root, f.Name)
		listed, r.Package.Files = append(listed, name), append(r.Package.Files, f.Name)
		head, same, err := p.files.document(ctx, name, f)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			p.fault(f.Name, sequence.PackageFileMismatch, "it is missing")
		case unreadable(err):
			return err
		case err != nil || !same:
			p.fault(f.Name, sequence.PackageFileMismatch, "%v", cmp.Or(err, errors.New("its size or SHA-256 is not the one that was sealed")))
		case last != nil && !isAnchored(f.Name, head, last.Anchor(string(Verified))):
			p.fault(f.Name, sequence.PackageMismatch, "its anchor properties are not those of this archive")
		}
	}
	isListed := func(name string) bool { return slices.Contains(listed, name) }
	r.Unchecked = slices.DeleteFunc(r.Unchecked, isListed)
	if unlisted := slices.DeleteFunc(p.layout.others, isListed); len(unlisted) > 0 {
		p.fault(format.PackageManifest, sequence.PackageFileUnlisted, "it does not list %q", unlisted[0])
	}
	return nil
}

// isAnchored reports whether a document that must name the archive does.
func isAnchored(name string, head []byte, anchor format.LedgerAnchor) bool {
	if name == format.PackageReport {
		return strings.HasPrefix(string(head), string(anchor.ReportHead()))
	} else if path.Dir(name) != format.PackageOSCAL {
		return true
	}
	var roots map[string]struct {
		Metadata struct {
			Props []struct {
				Name  string `json:"name"`
				NS    string `json:"ns"`
				Value string `json:"value"`
			} `json:"props"`
		} `json:"metadata"`
	}
	if format.DecodeMeta(head, &roots) != nil || len(roots) != 1 {
		return false
	}
	values := map[string][]string{}
	for _, root := range roots {
		for _, prop := range root.Metadata.Props {
			if prop.NS == format.OSCALNamespace {
				values[prop.Name] = append(values[prop.Name], prop.Value)
			}
		}
	}
	want := anchor.Properties()
	return !slices.ContainsFunc(want[:], func(p [2]string) bool { return !slices.Equal(values[p[0]], p[1:]) })
}

// checkNoPackage keeps a package that was taken apart from passing as an archive.
func (t *tenant) checkNoPackage(l *layout) {
	packaged := t.last != nil && t.last.Packaged
	f := sequence.Finding{Reason: sequence.BadPackage, Tenant: t.folder.tenant,
		Detail: fmt.Sprintf("this is part of a package, whose archive must be the folder %s beside %s", format.PackageArchive, format.PackageManifest)}
	i := slices.IndexFunc(l.others, func(name string) bool {
		base := path.Base(name)
		return base == format.PackageManifest || packaged && (base == format.PackageReport || path.Base(path.Dir(name)) == format.PackageOSCAL)
	})
	if i < 0 && packaged && len(l.others) > 0 {
		i, f.Reason, f.Detail = 0, sequence.PackageFileUnlisted, "the archive is of a package, whose manifest is not here to vouch for this file"
	}
	if i >= 0 {
		f.File = l.others[i]
		t.reportLast(f)
	}
}
