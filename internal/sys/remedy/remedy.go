// Package remedy lets an error say, by name, what its reader can do about it. The text of a
// library's error names no command and no flag. Package hint has a sentence for each remedy.
//
//	err := remedy.ListRuns.For(fmt.Errorf("tenant acme has no run 7"))
//	err.Error()    // tenant acme has no run 7
//	hint.Text(err) // tenant acme has no run 7; `deedlog runs` lists them
package remedy

import "fmt"

// A Name says what to do. A server sends it to its clients, which pass over one that they do not know.
type Name string

// A Remedy is a name, and the values that its sentence needs.
type Remedy struct {
	Name Name     `json:"name"`
	Args []string `json:"args,omitempty"`
	// After is the text of the error that it is for, which others may have wrapped in more.
	After string `json:"after"`
}

type remedied struct {
	error
	remedy *Remedy // a pointer, so that errors.Is can compare the whole
}

func (r remedied) Unwrap() error { return r.error }

// For returns err, which may be nil, with this remedy and the same text.
func (n Name) For(err error, args ...any) error {
	if err == nil {
		return nil
	}
	remedy := Remedy{Name: n, After: err.Error()}
	for _, arg := range args {
		remedy.Args = append(remedy.Args, fmt.Sprint(arg))
	}
	return Attach(err, remedy)
}

// Attach returns err, which may be nil, with another error's remedies.
func Attach(err error, remedies ...Remedy) error {
	if err == nil {
		return nil
	}
	for _, remedy := range remedies {
		err = remedied{err, &remedy}
	}
	return err
}

// Of returns the remedies of an error and of all that it wraps, the innermost first.
func Of(err error) (remedies []Remedy) {
	switch err := err.(type) { //nolint:errorlint // this walks the tree itself
	case remedied:
		return append(Of(err.error), *err.remedy)
	case interface{ Unwrap() error }:
		return Of(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			remedies = append(remedies, Of(joined)...)
		}
	}
	return remedies
}

// Reword is [fmt.Errorf] for an error that quotes cause and must not wrap it. It keeps cause's remedies.
func Reword(cause error, format string, args ...any) error {
	return Attach(fmt.Errorf(format, args...), Of(cause)...)
}
