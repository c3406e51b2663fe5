package keyring

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// BeginRotation makes the next event key durable, unless a rotation is already
// under way. The caller holds the lock.
func (k Keyring) BeginRotation() (*Public, error) {
	p, err := k.Read()
	if err != nil {
		return nil, err
	}
	if !p.Next.IsZero() {
		// The process that began it may have ended before its own sync.
		return p, durable.SyncDir(k.path())
	}
	p.Next, err = k.generate(Event, format.Ed25519)
	if err != nil {
		return nil, err
	}
	return p, k.write(p)
}

// Rotated returns the trust file as it is once the rotation under way has ended
// the current key at these seqs.
func (p *Public) Rotated(lastSeq map[string]uint64) format.Trust {
	t := p.Trust
	t.EventKeys = append(slices.Clone(t.EventKeys), format.EventKey{Key: p.Next})
	t.EventKeys[len(t.EventKeys)-2].LastSeq = lastSeq
	return t
}

// FinishRotation retires the current key, and deletes its private half so that
// a later theft cannot sign earlier events. The caller holds the lock.
func (k Keyring) FinishRotation(p *Public, lastSeq map[string]uint64) error {
	// A crash between these two steps leaves the rotation under way. No tenant
	// needs the old key any more, so running it again finishes it.
	if err := k.remove(Event, p.Current()); err != nil {
		return err
	}
	done := *p
	done.Trust = p.Rotated(lastSeq)
	done.Next = format.PublicKey{}
	return k.write(&done)
}
