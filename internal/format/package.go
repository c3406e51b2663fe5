package format

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// A package is an archive with documents about it. These are its names.
const (
	PackageFormat   = "deedlog.package.v1"
	PackageManifest = "deedlog-package.json"
	PackageArchive  = "archive"
	PackageOSCAL    = "oscal"
	PackageReport   = "report.html"
	ActionPackage   = "deedlog.package"
	// OSCALNamespace is that of our own properties.
	OSCALNamespace = "urn:deedlog:oscal:v1"
	// MaxPackageFiles bounds the documents in a package.
	MaxPackageFiles = 64
	// MaxOSCAL bounds the bytes of an OSCAL document in one.
	MaxOSCAL = 16 << 20
)

// A Package is the manifest of a package.
type Package struct {
	Format string `json:"format"`
	Origin string `json:"origin"`
	Period string `json:"period"` // as two dates
	// Interim is set if the period had not ended.
	Interim   bool   `json:"interim"`
	Framework string `json:"framework"`
	// ManifestsSHA256 is over all the archive's manifests, one after another.
	ManifestsSHA256 Hash          `json:"manifests_sha256"`
	Files           []PackageFile `json:"files"` // sorted by name

	Seal *PackageSeal `json:"seal,omitzero"`
}

// A PackageFile is one document.
type PackageFile struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 Hash   `json:"sha256"`
}

// A PackageSeal is the event that signs a package's manifest, under a checkpoint.
type PackageSeal struct {
	Included   `json:",inline"`
	Checkpoint string `json:"checkpoint"`
	// Consistency leads from the archive's end to that checkpoint.
	Consistency []Hash `json:"consistency"`
}

// PayloadHash returns the payload_hash of the event that seals the package.
func (p Package) PayloadHash() Hash {
	p.Seal = nil
	return sha256.Sum256(preimage(PackageFormat, Encode(p)))
}

// ParsePackage parses a package's manifest. It does not check the seal.
func ParsePackage(file []byte) (*Package, error) {
	p := new(Package)
	if err := decodeFile(file, PackageFormat, p); err != nil {
		return nil, err
	}
	if p.Seal == nil {
		return nil, errors.New("it has no seal")
	}
	return p, p.Check()
}

// Check refuses a bad period or list of files.
func (p *Package) Check() error {
	period, err := ParsePeriod(p.Period)
	if err != nil || period.String() != p.Period {
		return errors.New("its period is not two dates")
	}
	if len(p.Files) > MaxPackageFiles {
		return fmt.Errorf("it has %d documents, over the limit of %d", len(p.Files), MaxPackageFiles)
	}
	for i, f := range p.Files {
		if !isDocumentName(f.Name) {
			return fmt.Errorf("no document can have the name %.80q", f.Name)
		}
		top, _, _ := strings.Cut(f.Name, "/")
		if top == PackageOSCAL && f.Size > MaxOSCAL {
			return fmt.Errorf("%.80q is over the limit of 16 MiB", f.Name)
		}
		sizeIsPossible := f.Size >= 0 && f.Size <= MaxSeq
		isSorted := i == 0 || p.Files[i-1].Name < f.Name
		if !sizeIsPossible || !isSorted {
			return errors.New("its files are not sorted, or one has an impossible size")
		}
	}
	return nil
}

// isDocumentName reports whether a package may list this path: at most one folder deep,
// and apart from the archive and the manifest.
func isDocumentName(name string) bool {
	top, rest, _ := strings.Cut(name, "/")
	isHidden := strings.HasPrefix(top, ".")
	isTooDeep := strings.Contains(rest, "/")
	isTaken := top == PackageArchive || top == PackageManifest
	return fs.ValidPath(name) && !isHidden && !isTooDeep && !isTaken
}

// A LedgerAnchor ties a document to the archive that it is about.
type LedgerAnchor struct {
	// Manifest is the SHA-256 of the last manifest's file, and Seq and Hash are its last
	// event. Seq is 0 if there is no such manifest.
	Manifest Hash
	Seq      uint64
	Hash     Hash
	// Integrity is the verdict on the archive.
	Integrity string
}

// Anchor returns the anchor of an archive whose last manifest this is.
func (m *Manifest) Anchor(verdict string) LedgerAnchor {
	return LedgerAnchor{Manifest: sha256.Sum256(m.File()), Seq: m.ToSeq, Hash: m.LastHash, Integrity: verdict}
}

// Properties returns the anchor as the names and values of OSCAL properties.
func (a LedgerAnchor) Properties() [4][2]string {
	manifest, seq, hash := "none", "none", "none"
	if a.Seq != 0 {
		manifest = a.Manifest.String()
		seq = strconv.FormatUint(a.Seq, 10)
		hash = a.Hash.String()
	}
	return [4][2]string{{"manifest-sha256", manifest}, {"ledger-seq", seq}, {"ledger-hash", hash}, {"integrity", a.Integrity}}
}

// ReportHead returns the bytes with which an HTML report starts.
func (a LedgerAnchor) ReportHead() []byte {
	head := []byte("<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n")
	for _, p := range a.Properties() {
		head = fmt.Appendf(head, "<meta name=\"deedlog-%s\" content=\"%s\">\n", p[0], p[1])
	}
	return head
}
