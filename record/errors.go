package record

import (
	"errors"

	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// These errors are the caller's doing, so the same call would fail again. Test for them with [errors.Is].
var (
	// ErrNotFound is returned for a tenant, event, run, session, hold, token or key that does not exist.
	ErrNotFound error = errkind.NotFound
	// ErrInvalid is returned for input that is malformed or over a limit.
	ErrInvalid error = errkind.Invalid
	// ErrForbidden is returned for what a token may not do.
	ErrForbidden error = errkind.Forbidden
	// ErrConflict is returned for what the ledger's state does not allow, such as the capsule of an open run.
	ErrConflict error = errkind.Conflict
)

// These errors name a state of the ledger.
var (
	// ErrNoLedger is returned for a folder that holds no ledger.
	ErrNoLedger = errors.New("there is no ledger")
	// ErrStale is returned for every write to a database that has lost events
	// which the ledger has vouched for, as after a restore from an old backup.
	ErrStale = errors.New("the database is behind")
	// ErrDamaged is returned where the database was changed outside deedlog.
	ErrDamaged = errors.New("the database is damaged")
	// ErrSealed is returned for a step or a seal of a run that is already sealed.
	ErrSealed = errors.New("the run is already sealed")
	// ErrIllegalTransition is returned for a change that a session's state does not allow.
	ErrIllegalTransition = errors.New("the transition is illegal")
	// ErrBadToken is returned for a token that is unknown, revoked or lapsed.
	ErrBadToken = errors.New("the token is not valid")
	// ErrHeld is returned for an erasure that a legal hold blocks.
	ErrHeld = errors.New("a legal hold blocks the erasure")
	// ErrPruned is returned for events that have left the database for an archive, under the tenant's policy.
	ErrPruned = errors.New("pruned")
	// ErrUnscrubbed is returned if an erasure is recorded, and its bytes may still
	// be in the ledger's files. Ledger.Scrub finishes it.
	ErrUnscrubbed = errors.New("the erasure is recorded, but the erased bytes may still be in the ledger's files")
)
