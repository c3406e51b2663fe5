package api

import (
	"errors"

	"github.com/deedlog/deedlog/record"
)

// WhyUnavailable words a server's own error for a client or a viewer.
// It leaves out the cause, which may name hosts, files and other tenants.
func WhyUnavailable(err error) string {
	switch {
	case errors.Is(err, record.ErrStale):
		return "the server's database has lost events, so it refuses to write"
	case errors.Is(err, record.ErrDamaged):
		return "the server's database is damaged"
	}
	return "the server cannot use its database, its keys or its witnesses now"
}
