package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkpointKeys are those in use.
type checkpointKeys struct {
	files   []format.Signer
	offHost []cloud.Key
	trust   *format.Trust // as it was when they were read
}

func (l *Ledger) checkpointKeys() (checkpointKeys, error) {
	files, public, err := l.Keyring.SignersOf(keyring.Checkpoint)
	if err != nil {
		return checkpointKeys{}, err
	}
	return checkpointKeys{files: files, offHost: public.OffHostInUse(), trust: &public.Trust}, nil
}

// An OffHostError is that of a key off the host.
type OffHostError struct {
	error
	// Partial has the signatures that were made before it.
	Partial *Checkpoint
}

func (e OffHostError) Unwrap() error { return e.error }

// sign signs with all of them or fails. Its caller holds no lock that a writer needs.
func (k checkpointKeys) sign(ctx context.Context, c format.Checkpoint, timeout time.Duration) (string, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = cloud.Within(ctx, timeout)
		defer cancel()
	}
	note := c.Sign(k.files...)
	for _, key := range k.offHost {
		line, err := c.Line(key.Public, func(message []byte) ([]byte, error) { return key.Sign(ctx, message) })
		if err != nil {
			failure := OffHostError{err, &Checkpoint{Checkpoint: c, Note: note}}
			return "", fmt.Errorf("%w. No checkpoint is signed until it does, and recording goes on", failure)
		}
		note += line
	}
	return note, nil
}

// allSigned reports whether each of them has signed a note.
func (k checkpointKeys) allSigned(note *format.Note) bool {
	for _, key := range k.files {
		if signed, _ := note.SignedBy(key.Public()); !signed {
			return false
		}
	}
	for _, key := range k.offHost {
		if signed, _ := note.SignedBy(key.Public); !signed {
			return false
		}
	}
	return true
}

// SignAgain returns a note, by all keys in use, of a state that the log did reach. It returns
// known, which may be nil, if that is such a note.
func (g Log) SignAgain(ctx context.Context, c format.Checkpoint, known *format.Note) (string, error) {
	keys, err := g.Ledger.checkpointKeys()
	if err != nil {
		return "", err
	}
	if known != nil && known.Checkpoint == c && keys.allSigned(known) {
		return known.Text, nil
	}
	return keys.sign(ctx, c, 0)
}

// SignedAsNow reports whether a note has the signature of every key in use, and the quorum.
func (g Log) SignedAsNow(text string) (bool, error) {
	keys, err := g.Ledger.checkpointKeys()
	if err != nil {
		return false, err
	}
	note, malformed := format.ParseNote(text)
	return malformed == nil && keys.allSigned(note) && g.Meets(note, keys.trust), nil
}

// Meets reports whether a note is of this log, and has every signature that a trust file requires.
// One that rests on a revoked key does not.
func (g Log) Meets(note *format.Note, trust *format.Trust) bool {
	config := sequence.Config{Tenant: g.Tenant, Trust: trust}
	signatures, finding := config.CheckNote(note)
	return finding.Reason == "" && config.Unmet(signatures) == nil && config.MissingKeys(signatures) == nil
}
