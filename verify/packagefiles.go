package verify

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkDocuments checks every file beside the archive, and describes the package.
// last is the archive's last manifest, or nil if that is missing or bad.
func (p *pack) checkDocuments(ctx context.Context, last *format.Manifest, r *Report) error {
	r.Evidence = Package
	if p.manifest == nil {
		r.Unchecked = nil
		return nil
	}
	r.Package = &Sealed{
		Period:    p.manifest.Period,
		Interim:   p.manifest.Interim,
		Framework: p.manifest.Framework,
		Seq:       p.sealedBy.Seq,
		At:        p.sealedBy.OccurredAt,
		Files:     []string{},
	}
	listed := []string{path.Join(p.root, format.PackageManifest)}
	for _, f := range p.manifest.Files {
		listed = append(listed, path.Join(p.root, f.Name))
		r.Package.Files = append(r.Package.Files, f.Name)
		if err := p.checkDocument(ctx, f, last); err != nil {
			return err
		}
	}

	isListed := func(name string) bool { return slices.Contains(listed, name) }
	r.Unchecked = slices.DeleteFunc(r.Unchecked, isListed)
	unlisted := slices.DeleteFunc(p.layout.others, isListed)
	if len(unlisted) > 0 {
		p.reportManifest(sequence.PackageFileUnlisted, "it does not list %q", unlisted[0])
	}
	return nil
}

func (p *pack) checkDocument(ctx context.Context, f format.PackageFile, last *format.Manifest) error {
	head, err := p.files.readDocument(ctx, path.Join(p.root, f.Name), f)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.reportFile(f.Name, sequence.PackageFileMismatch, "it is missing")
	case isUnreadable(err):
		return err
	case err != nil:
		p.reportFile(f.Name, sequence.PackageFileMismatch, "%v", err)
	case last != nil && !isAnchored(f.Name, head, last.Anchor(string(Verified))):
		p.reportFile(f.Name, sequence.PackageMismatch, "its anchor properties are not those of this archive")
	}
	return nil
}

// isAnchored reports whether a document that must name the archive does.
func isAnchored(name string, head []byte, anchor format.LedgerAnchor) bool {
	switch {
	case name == format.PackageReport:
		return bytes.HasPrefix(head, anchor.ReportHead())
	case path.Dir(name) == format.PackageOSCAL:
		return hasAnchorProperties(head, anchor)
	}
	return true
}

// hasAnchorProperties reports whether an OSCAL document has each of the anchor's properties exactly once.
func hasAnchorProperties(document []byte, anchor format.LedgerAnchor) bool {
	var roots map[string]struct {
		Metadata struct {
			Props []struct {
				Name  string `json:"name"`
				NS    string `json:"ns"`
				Value string `json:"value"`
			} `json:"props"`
		} `json:"metadata"`
	}
	if err := format.DecodeMeta(document, &roots); err != nil || len(roots) != 1 {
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
	for _, property := range anchor.Properties() {
		name, want := property[0], property[1]
		if !slices.Equal(values[name], []string{want}) {
			return false
		}
	}
	return true
}
