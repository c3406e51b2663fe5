// Package errkind marks the errors that are the caller's doing. The server answers any
// other with a status that asks for a retry, so that a failure of its own loses nothing.
package errkind

import (
	"errors"
	"fmt"
)

// A Kind is a reason for which the same request will fail again. [errors.Is] finds it in
// an error that it has marked.
type Kind string

// The kinds.
const (
	Invalid   Kind = "invalid"
	NotFound  Kind = "not found"
	Forbidden Kind = "forbidden"
	Conflict  Kind = "conflict"
)

func (k Kind) Error() string { return string(k) }

type marked struct {
	error
	kind Kind
}

func (m marked) Unwrap() error        { return m.error }
func (m marked) Is(target error) bool { return target == m.kind }

// Mark returns err, which may be nil, as an error of this kind with the same text.
func (k Kind) Mark(err error) error {
	if err == nil {
		return nil
	}
	return marked{err, k}
}

// Errorf is [fmt.Errorf] for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error { return k.Mark(fmt.Errorf(format, args...)) }

// Of returns the kind with which an error was marked last, or "".
func Of(err error) Kind {
	m, _ := errors.AsType[marked](err)
	return m.kind
}
