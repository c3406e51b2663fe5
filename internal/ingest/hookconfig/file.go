package hookconfig

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// ErrHooksLost is wrapped by the error for a broken file that mentions deedlog.
var ErrHooksLost = errors.New("deedlog's hooks in it may not run")

// A File is a settings file. Edits leave every other byte of it as it is.
type File struct {
	stored
	doc    hujson.Value
	layout layout
}

// Load reads settings. A file that is missing or blank has none.
func Load(path string) (*File, error) {
	file, err := readStored(path)
	if err != nil {
		return nil, err
	}
	f := &File{stored: file}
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
	if len(bytes.TrimSpace(f.before)) == 0 {
		f.before = []byte("{}\n")
	}
	_, strictErr := jsontext.NewDecoder(bytes.NewReader(f.before), jsontext.AllowInvalidUTF8(true)).ReadValue()
	// Package hujson says more about a mistake, but has no limit on nesting, and would overflow the stack.
	if strictErr != nil && bytes.Count(f.before, []byte("["))+bytes.Count(f.before, []byte("{")) > 10_000 {
		return format.Plain(strictErr)
	}
	// The parser keeps slices of its input, and edits append to them.
	f.doc, err = hujson.Parse(bytes.Clone(f.before))
	if err != nil {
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

// Lists reports whether a setting at the top is a list with this item.
func (f *File) Lists(name, item string) bool {
	value := member(f.root(), name)
	return value != nil && slices.Contains(source.As[[]source.Text](value.Pack()), source.Text(item))
}

// Edit returns the edits so far.
func (f *File) Edit() Edit { return Edit{stored: f.stored, after: f.doc.Pack()} }
