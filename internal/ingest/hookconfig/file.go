package hookconfig

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	// isSpent is set once nothing is left of a file that is only for hooks.
	isSpent bool
}

// A syntax says how much more than JSON a client takes.
type syntax int

const (
	strictJSON syntax = iota
	withComments
	withCommentsAndCommas
)

func never(string) bool { return false }

// Load reads settings in plain JSON. A file that is missing or blank has none.
func Load(path string) (*File, error) { return load(path, strictJSON) }

func load(path string, allowed syntax) (*File, error) {
	file, err := readStored(path)
	if err != nil {
		return nil, err
	}
	f := &File{stored: file}
	if err := f.parse(allowed); err != nil {
		if bytes.Contains(f.before, []byte("deedlog")) {
			err = fmt.Errorf("%w, so %w", err, ErrHooksLost)
		}
		return nil, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	return f, nil
}

// parse refuses what the client would not load, since hooks in it would never run.
func (f *File) parse(allowed syntax) (err error) {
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
	switch {
	case allowed == strictJSON && !f.doc.IsStandard():
		return errors.New("it has a comment or a trailing comma, which JSON does not allow")
	case allowed == withComments && hasTrailingComma(f.doc):
		return errors.New("it has a trailing comma, which JSON does not allow")
	}
	if _, err := jsontext.NewDecoder(bytes.NewReader(plainJSON(f.doc)), jsontext.AllowInvalidUTF8(true)).ReadValue(); err != nil {
		return format.Plain(err)
	}
	root, ok := f.doc.Value.(*hujson.Object)
	if !ok {
		return errors.New("it is not a JSON object")
	}
	f.layout = layoutOf(root, f.before)
	return nil
}

func (f *File) root() *hujson.Object { return f.doc.Value.(*hujson.Object) }

// isAmongOtherSettings tells a client's general settings from a file that is only for hooks.
func (f *File) isAmongOtherSettings() bool { return isGeneral(f.Path) }

func isGeneral(path string) bool { return strings.HasPrefix(filepath.Base(path), "settings.") }

// setting returns the value at a name such as "hooksConfig.enabled", or nil.
func (f *File) setting(name string) any {
	return lookUp(source.As[table](plainJSON(f.doc)), strings.Split(name, ".")...)
}

// IsTrue reports whether a setting is true, and whether it is set at all.
func (f *File) IsTrue(name string) (isTrue, isSet bool) {
	value := f.setting(name)
	return value == true, value != nil
}

// Lists reports whether a setting is a list with this item.
func (f *File) Lists(name, item string) bool {
	items, _ := f.setting(name).([]any)
	return slices.ContainsFunc(items, func(value any) bool { return value == item })
}

// HasOurs reports whether deedlog has put anything into the file.
func (f *File) HasOurs(a Agent) bool {
	_, hasGateway := f.Gateway()
	return len(f.Installed(a)) > 0 || f.HasTelemetry() || hasGateway
}

// Edit returns the edits so far.
func (f *File) Edit() Edit { return Edit{stored: f.stored, after: f.doc.Pack(), removes: f.isSpent} }
