package archive

import (
	"archive/zip"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// An Output takes an archive's files one after another. They lie under a hidden
// name, which the verifier does not read, until they are published.
type Output interface {
	// Next ends the file before, and starts one with this slash-separated name.
	Next(name string) (io.Writer, error)
	// Publish makes the files durable, and gives them their real name.
	Publish() error
	// Discard removes whatever has not been published.
	Discard()
}

// Create starts an archive of these tenants: a zip file if path ends in ".zip",
// and otherwise a folder, which may already hold other tenants.
func Create(path string, tenants []string) (Output, error) {
	if path == "" {
		return nil, errors.New("the archive's path is empty")
	}
	if err := cloud.CheckFolder(path); err != nil {
		return nil, err
	}
	path, err := ospath.Clean(path)
	if err != nil {
		return nil, err
	}
	if err := durable.MkdirAllMode(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(path), ".zip") {
		return createZip(path)
	}
	return createFolder(path, tenants)
}

func refuseExisting(path string) error {
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return errkind.Conflict.Errorf("%s already exists, and an export overwrites nothing; choose another name", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func hiddenIn(dir string) string { return filepath.Join(dir, ".partial-"+rand.Text()[:8]) }

func createFile(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

type folder struct {
	path, hidden string
	existed      bool
	tenants      []string
	file         *os.File
}

func createFolder(path string, tenants []string) (Output, error) {
	f := &folder{path: path, hidden: hiddenIn(filepath.Dir(path)), tenants: tenants}
	if info, err := os.Stat(path); err == nil {
		if !info.IsDir() {
			return nil, refuseExisting(path)
		}
		f.existed = true
		f.hidden = hiddenIn(path)
	}
	for _, tenant := range tenants {
		if err := refuseExisting(filepath.Join(path, tenant)); err != nil {
			return nil, err
		}
	}
	return f, os.Mkdir(f.hidden, 0o777)
}

func (f *folder) Next(name string) (_ io.Writer, err error) {
	name = filepath.Join(f.hidden, filepath.FromSlash(name))
	if err := f.endFile(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	f.file, err = createFile(name)
	return f.file, err
}

func (f *folder) endFile() error {
	file := f.file
	f.file = nil
	if file == nil {
		return nil
	}
	return durable.Close(file)
}

func (f *folder) Publish() error {
	err := errors.Join(f.endFile(), durable.SyncDir(f.hidden))
	for _, tenant := range f.tenants {
		err = errors.Join(err, durable.SyncDir(filepath.Join(f.hidden, tenant)))
	}
	if err != nil {
		return err
	}
	if !f.existed {
		return durable.Rename(f.hidden, f.path)
	}
	for _, tenant := range f.tenants {
		if err := durable.Rename(filepath.Join(f.hidden, tenant), filepath.Join(f.path, tenant)); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) Discard() {
	_ = f.endFile()
	_ = os.RemoveAll(f.hidden)
}

type stream struct{ zip *zip.Writer }

// Stream starts a zip file that is written to w as it grows.
func Stream(w io.Writer) Output { return stream{newZip(w)} }

func (s stream) Next(name string) (io.Writer, error) {
	return s.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
}

func (s stream) Publish() error { return s.zip.Close() }
func (s stream) Discard()       {}

type zipFile struct {
	stream
	path string
	file *os.File
}

func createZip(path string) (Output, error) {
	if err := refuseExisting(path); err != nil {
		return nil, err
	}
	file, err := createFile(hiddenIn(filepath.Dir(path)))
	if err != nil {
		return nil, err
	}
	return &zipFile{stream{newZip(file)}, path, file}, nil
}

func (z *zipFile) Publish() error {
	if err := errors.Join(z.zip.Close(), durable.Close(z.file), refuseExisting(z.path)); err != nil {
		return err
	}
	return durable.Rename(z.file.Name(), z.path)
}

func (z *zipFile) Discard() {
	_ = z.file.Close()
	_ = os.Remove(z.file.Name())
}
