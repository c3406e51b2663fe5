package archive

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// A Package is a zip file in the making. Its parts lie in a hidden folder beside it.
type Package struct {
	// Archive becomes the zip file at ArchivePath, and Documents is an empty folder.
	Archive                Output
	ArchivePath, Documents string

	out    *zipFile
	hidden string
}

// CreatePackage starts the package at path, which ends in ".zip".
func CreatePackage(path string) (*Package, error) {
	out, err := Create(path, nil)
	if err != nil {
		return nil, err
	}
	file := out.(*zipFile)
	p := &Package{out: file, hidden: hiddenIn(filepath.Dir(file.path))}
	p.ArchivePath = filepath.Join(p.hidden, "archive.zip")
	p.Documents = filepath.Join(p.hidden, "documents")
	err = os.MkdirAll(p.Documents, 0o700)
	if err == nil {
		p.Archive, err = createZip(p.ArchivePath)
	}
	if err != nil {
		p.Discard()
		return nil, err
	}
	return p, nil
}

// Fill puts the documents and the archive into the package, and their hashes into its manifest.
func (p *Package) Fill(ctx context.Context, m *format.Package) error {
	documents := os.DirFS(p.Documents)
	err := fs.WalkDir(documents, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to, err := p.out.Next(name)
		if err != nil {
			return err
		}
		digest := sha256.New()
		size, err := copyFrom(documents, name, io.MultiWriter(to, digest))
		m.Files = append(m.Files, format.PackageFile{Name: name, Size: size, SHA256: format.Hash(digest.Sum(nil))})
		return errors.Join(err, ctx.Err())
	})
	slices.SortFunc(m.Files, func(a, b format.PackageFile) int { return strings.Compare(a.Name, b.Name) })
	if err := errors.Join(err, m.Check()); err != nil {
		return err
	}
	archive, err := zip.OpenReader(p.ArchivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	manifests := sha256.New()
	for _, f := range archive.File {
		if path.Ext(f.Name) == ".json" {
			_, err = copyFrom(archive, f.Name, manifests)
		}
		moved := *f
		moved.Name = path.Join(format.PackageArchive, f.Name)
		if err := errors.Join(err, p.out.zip.Copy(&moved), ctx.Err()); err != nil {
			return err
		}
	}
	manifests.Sum(m.ManifestsSHA256[:0])
	return nil
}

func copyFrom(files fs.FS, name string, to io.Writer) (int64, error) {
	file, err := files.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(to, file)
}

// Publish adds the sealed manifest, then renames the zip file to its final name.
func (p *Package) Publish(m *format.Package) error {
	to, err := p.out.Next(format.PackageManifest)
	if err != nil {
		return err
	}
	if _, err := to.Write(append(format.Encode(m), '\n')); err != nil {
		return err
	}
	return p.out.Publish()
}

// Discard removes the parts, and the package unless it has been published.
func (p *Package) Discard() {
	p.out.Discard()
	_ = os.RemoveAll(p.hidden)
}
