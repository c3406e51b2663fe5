package hookconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/durable"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/usertext"
)

const maxSettings = 16 << 20

// ErrHooksLost is wrapped by the error for a broken file that mentions deedlog.
var ErrHooksLost = errors.New("deedlog's hooks in it may not run")

// A File is a settings file. Edits leave every other byte of it as it is.
type File struct {
	Path   string
	info   fs.FileInfo // nil if there is no file yet
	before []byte
	doc    hujson.Value
	layout layout
}

// Load reads settings. A file that is missing or blank has none.
func Load(path string) (f *File, err error) {
	f = &File{Path: path}
	if f.info, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		f.info, err = nil, nil
	} else if err == nil && (!f.info.Mode().IsRegular() || f.info.Size() > maxSettings) {
		err = fmt.Errorf("%s is not a file of at most 16 MiB, so it holds no settings", path)
	} else if err == nil {
		f.before, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	if err := f.parse(); err != nil {
		if bytes.Contains(f.before, []byte("deedlog")) {
			err = fmt.Errorf("%w, so %w", err, ErrHooksLost)
		}
		return nil, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	return f, nil
}

// parse refuses what the client would not load, since hooks in it would never run.
func (f *File) parse() (err error) {
	if f.before = usertext.Decode(f.before); len(bytes.TrimSpace(f.before)) == 0 {
		f.before = []byte("{}\n")
	}
	_, strictErr := jsontext.NewDecoder(bytes.NewReader(f.before), jsontext.AllowInvalidUTF8(true)).ReadValue()
	// Package hujson says more about a mistake, but has no limit on nesting, and would overflow the stack.
	if strictErr != nil && bytes.Count(f.before, []byte("["))+bytes.Count(f.before, []byte("{")) > 10_000 {
		return format.Plain(strictErr)
	}
	// The parser keeps slices of its input, and edits append to them.
	if f.doc, err = hujson.Parse(bytes.Clone(f.before)); err != nil {
		return fmt.Errorf("it is not valid JSON (%s)", bytes.TrimPrefix([]byte(err.Error()), []byte("hujson: ")))
	}
	if !f.doc.IsStandard() {
		return errors.New("it has a comment or a trailing comma, which JSON does not allow")
	}
	if strictErr != nil {
		return format.Plain(strictErr)
	}
	root, ok := f.doc.Value.(*hujson.Object)
	if !ok {
		return errors.New("it is not a JSON object")
	}
	f.layout = layoutOf(root, f.before)
	return nil
}

func (f *File) root() *hujson.Object { return f.doc.Value.(*hujson.Object) }

// IsTrue reports whether a setting at the top is true, and whether it is set at all.
func (f *File) IsTrue(name string) (isTrue, isSet bool) {
	value := member(f.root(), name)
	return value != nil && value.Value.Kind() == 't', value != nil
}

// Diff shows the edits so far. It is empty if they change nothing.
func (f *File) Diff() string {
	before, after := string(f.before), string(f.doc.Pack())
	if f.info == nil && before != after {
		before = ""
	}
	return udiff.Unified(f.Path, f.Path, before, after)
}

// Save replaces a file whole or not at all. One that is a link stays one, and it
// keeps its mode and owner. forAll lets every account read a new one.
func (f *File) Save(forAll bool) error {
	text := f.doc.Pack()
	if f.info == nil {
		return create(f.Path, text, forAll)
	}
	path, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	return durable.Replace(path, text, f.info)
}

func create(path string, text []byte, forAll bool) error {
	dir := filepath.Dir(path)
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, text, 0o644); err != nil || !forAll {
		return err
	}
	// Whatever the umask is, since a client that cannot read the file runs no hook.
	if missing != nil {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	return os.Chmod(path, 0o644)
}
