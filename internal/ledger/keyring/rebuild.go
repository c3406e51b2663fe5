package keyring

import (
	"crypto/rand"
	"os"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// Rebuild makes a folder, which must not exist, with the public keys of a trust file and a new
// secret. Every private key in it is lost, and it counts as a backup's. It appears whole or not at all.
func (k Keyring) Rebuild(trust *format.Trust, postgres bool) error {
	if len(trust.CheckpointKeys) == 0 || trust.CheckpointKeys[0].Key.Algorithm() != format.Ed25519 {
		err := errkind.Invalid.Errorf("the trust file does not start with an ed25519 checkpoint key")
		return remedy.GiveTrustFile.For(err)
	}
	p := &Public{Format: keyringFormat, Trust: format.Trust{
		Format: format.TrustFormat, Ledger: trust.Ledger,
		EventKeys:      slices.Clone(trust.EventKeys),
		CheckpointKeys: []format.CheckpointKey{{Key: trust.CheckpointKeys[0].Key}},
	}}
	p.AdoptOtherKeys(trust)
	if err := p.Trust.Check(); err != nil {
		return err
	}
	partial := Keyring(string(k) + ".partial-" + rand.Text()[:8])
	if err := os.Mkdir(partial.path(), 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(partial.path())
	if err := partial.write(p); err != nil {
		return err
	}
	if err := partial.newSecret(); err != nil {
		return err
	}
	if err := partial.markFromBackup(); err != nil {
		return err
	}
	if postgres {
		if err := partial.SetInPostgres(); err != nil {
			return err
		}
	}
	return durable.Rename(partial.path(), k.path())
}
