package keyring

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"filippo.io/mldsa/x509"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A Role says what a key signs.
type Role string

// The roles, as they stand in the names of key files.
const (
	Event      Role = "event"
	Checkpoint Role = "checkpoint"
	Seal       Role = "seal"
)

func (k Keyring) keyFile(role Role, key format.PublicKey) string {
	_, id, _ := strings.Cut(key.ID(), ":")
	return k.path(string(role) + "-" + id + ".pem")
}

func (k Keyring) generate(role Role, algorithm string) (format.PublicKey, error) {
	private, err := format.GenerateKey(algorithm)
	if err != nil {
		return format.PublicKey{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return format.PublicKey{}, err
	}
	public := format.NewSigner(private).Public()
	return public, durable.WriteFile(k.keyFile(role, public), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (k Keyring) load(role Role, public format.PublicKey) (format.Signer, error) {
	name := k.keyFile(role, public)
	lost := func(why string) error {
		const text = "the %s key %s %w, so nothing is signed: %s %s\nRestore that file from a backup or another host"
		return remedy.ReplaceLostKey.For(fmt.Errorf(text, role, public.ID(), ErrLost, name, why))
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, lost("is gone")
	}
	if err != nil {
		return nil, fmt.Errorf("the %s key cannot be read, so nothing is signed: %w", role, err)
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if signer := format.NewSigner(parsed); signer != nil && signer.Public() == public {
			return signer, nil
		}
	}
	return nil, lost("does not hold it")
}

func (k Keyring) remove(role Role, public format.PublicKey) error {
	return k.removeFile(k.keyFile(role, public))
}

// syncedKeys has each folder and key that [Keyring.syncNewestKey] has made durable.
var syncedKeys sync.Map

// syncNewestKey makes sure that a power cut cannot take a role's newest key out of keyring.json.
// The process that added it may have been killed between the rename and the sync.
func (k Keyring) syncNewestKey(p *Public, role Role) error {
	keys := p.listed(role)
	onlyTheFirst := role == Checkpoint && len(keys) == 1 // which was made with the folder
	if len(keys) == 0 || onlyTheFirst {
		return nil
	}
	newest := [2]any{k, keys[len(keys)-1]}
	if _, done := syncedKeys.Load(newest); done {
		return nil
	}
	err := durable.SyncDir(k.path())
	// A file system that is read-only, as a backup may be, can refuse to sync.
	readOnly := errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL)
	if err != nil && !readOnly {
		return err
	}
	syncedKeys.Store(newest, true)
	return nil
}

// EventKey returns the private half of an event key.
func (k Keyring) EventKey(public format.PublicKey) (format.PrivateKey, error) {
	signer, err := k.load(Event, public)
	private, _ := signer.(format.PrivateKey)
	return private, err
}

// Signers returns the checkpoint keys or the seal keys that are in use and in files.
func (k Keyring) Signers(role Role) ([]format.Signer, error) {
	signers, _, err := k.SignersOf(role)
	return signers, err
}

// SignersOf is [Keyring.Signers], and also returns the public keys of that moment.
func (k Keyring) SignersOf(role Role) ([]format.Signer, *Public, error) {
	var tried []format.PublicKey
	for {
		p, err := k.Read()
		if err != nil {
			return nil, nil, err
		}
		keys := p.allInUse(role)
		signers := make([]format.Signer, len(keys))
		for i := 0; i < len(keys) && err == nil; i++ {
			signers[i], err = k.load(role, keys[i])
		}
		if err == nil {
			return signers, p, k.syncNewestKey(p, role)
		}
		// Another process may have replaced a key after the list was read.
		if slices.Equal(keys, tried) {
			return signers, p, err
		}
		tried = keys
	}
}
