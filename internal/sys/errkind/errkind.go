// Package errkind marks the errors that are the caller's doing. The server answers any
// other with a status that asks for a retry, so that a failure of its own loses nothing.
package errkind

import "errors"

// A Kind is a reason for which the same request will fail again.
type Kind int

// The kinds.
const (
	Invalid Kind = iota + 1
	NotFound
	Forbidden
	Conflict
)

type marked struct {
	error
	kind Kind
}

func (m marked) Unwrap() error { return m.error }

// Mark returns err, which may be nil, as a fault of this kind with the same text.
func (k Kind) Mark(err error) error {
	if err == nil {
		return nil
	}
	return marked{err, k}
}

// KindOf returns the kind of an error, or 0.
func KindOf(err error) Kind {
	m, _ := errors.AsType[marked](err)
	return m.kind
}
