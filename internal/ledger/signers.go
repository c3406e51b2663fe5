package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

// signers are the checkpoint keys in use.
type signers struct {
	files   []format.Signer
	offHost []cloud.Key
	trust   *format.Trust // as it was when they were read
}

func (l *Ledger) checkpointKeys() (signers, error) {
	files, public, err := l.keys.SignersOf(keyring.Checkpoint)
	if err != nil {
		return signers{}, err
	}
	return signers{files, public.OffHostInUse(), &public.Trust}, nil
}

// An offHostError is that of a key off the host. partial has the signatures that were made before it.
type offHostError struct {
	error
	partial *checkpoint
}

func (e offHostError) Unwrap() error { return e.error }

// sign signs with all of them or fails. Its caller holds no lock that a writer needs.
func (s signers) sign(ctx context.Context, c format.Checkpoint, timeout time.Duration) (string, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = cloud.Within(ctx, timeout)
		defer cancel()
	}
	note := c.Sign(s.files...)
	for _, key := range s.offHost {
		line, err := c.Line(key.Public, func(message []byte) ([]byte, error) { return key.Sign(ctx, message) })
		if err != nil {
			failure := offHostError{err, &checkpoint{Checkpoint: c, note: note}}
			return "", fmt.Errorf("%w. No checkpoint is signed until it does, and recording goes on", failure)
		}
		note += line
	}
	return note, nil
}

// signed reports whether all of them have signed a note.
func (s signers) signed(note *format.Note) bool {
	lacks := func(key format.PublicKey) bool {
		signed, _ := note.SignedBy(key)
		return !signed
	}
	return !slices.ContainsFunc(s.files, func(k format.Signer) bool { return lacks(k.Public()) }) &&
		!slices.ContainsFunc(s.offHost, func(k cloud.Key) bool { return lacks(k.Public) })
}

// signAgain returns a note, by all keys in use, of a state that a tenant did reach. That is known, if
// it is one. It may be nil.
func (l *Ledger) signAgain(ctx context.Context, c format.Checkpoint, known *format.Note) (string, error) {
	keys, err := l.checkpointKeys()
	if err != nil {
		return "", err
	}
	if known != nil && known.Checkpoint == c && keys.signed(known) {
		return known.Text, nil
	}
	return keys.sign(ctx, c, 0)
}

// signedAsNow reports whether a note has the signature of every key in use, and the quorum.
func (l *Ledger) signedAsNow(tenant, text string) (bool, error) {
	keys, err := l.checkpointKeys()
	if err != nil {
		return false, err
	}
	note, malformed := format.ParseNote(text)
	return malformed == nil && keys.signed(note) && meets(tenant, note, keys.trust), nil
}
