// Package keyring keeps what must stay out of the database, in a private folder:
//
//	keyring.json          the ledger's name and public keys
//	event-<id>.pem        the event key, as PKCS #8; two during a rotation
//	checkpoint-<id>.pem   the checkpoint key
//	secret                keys the HMACs in the database
//	marks/<tenant>.json   how far the tenant's log has been signed
package keyring

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/durable"
	"github.com/deedlog/deedlog/internal/filelock"
	"github.com/deedlog/deedlog/internal/format"
)

const (
	keyringFormat = "deedlog.keyring.v1"
	secretSize    = 32
)

// A Keyring is the path of a key folder. Other processes may change the folder,
// so every call reads it afresh.
type Keyring string

// Public is the content of keyring.json.
type Public struct {
	Format string       `json:"format"`
	Trust  format.Trust `json:"trust"`
	// Next is the new event key while a rotation is under way.
	Next format.PublicKey `json:"next_event_key,omitzero"`
}

// Current returns the newest event key that the trust file lists.
func (p *Public) Current() format.PublicKey {
	return p.Trust.EventKeys[len(p.Trust.EventKeys)-1].Key
}

func (k Keyring) path(elements ...string) string {
	return filepath.Join(append([]string{string(k)}, elements...)...)
}

// Create makes the folder and its keys. It fails if the folder exists.
func (k Keyring) Create(ledger string) (*Public, error) {
	for _, dir := range []string{k.path(), k.path("marks")} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
	}
	secret := make([]byte, secretSize)
	rand.Read(secret)
	event, eventErr := k.generate("event")
	checkpoint, checkpointErr := k.generate("checkpoint")
	if err := errors.Join(eventErr, checkpointErr, durable.WriteFile(k.path("secret"), secret)); err != nil {
		return nil, err
	}
	p := &Public{Format: keyringFormat, Trust: format.Trust{
		Format: format.TrustFormat, Ledger: ledger,
		EventKeys:      []format.EventKey{{Key: event}},
		CheckpointKeys: []format.CheckpointKey{{Key: checkpoint}},
	}}
	return p, k.write(p)
}

// Read returns the public keys.
func (k Keyring) Read() (*Public, error) {
	name := k.path("keyring.json")
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	p := new(Public)
	if err = format.Decode(text, p); err == nil {
		err = p.Trust.Check()
	}
	if err == nil && (p.Format != keyringFormat || len(p.Trust.CheckpointKeys) == 0) {
		err = errors.New("it is not a " + keyringFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or was written by a newer deedlog: %w", name, err)
	}
	return p, nil
}

func (k Keyring) write(p *Public) error {
	return durable.WriteFile(k.path("keyring.json"), append(format.Encode(p), '\n'))
}

// Secret returns the key of the database's HMACs.
func (k Keyring) Secret() ([]byte, error) {
	secret, err := os.ReadFile(k.path("secret"))
	if err == nil && len(secret) != secretSize {
		err = fmt.Errorf("%s is damaged; restore it from a backup", k.path("secret"))
	}
	return secret, err
}

// Lock keeps other processes from changing the keys.
func (k Keyring) Lock(ctx context.Context) (unlock func(), err error) {
	return filelock.Lock(ctx, k.path("keyring.lock"))
}

func (k Keyring) keyFile(role string, key format.PublicKey) string {
	_, id, _ := strings.Cut(key.ID(), ":")
	return k.path(role + "-" + id + ".pem")
}

func (k Keyring) generate(role string) (format.PublicKey, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return format.PublicKey{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return format.PublicKey{}, err
	}
	public := format.PrivateKey(private).Public()
	return public, durable.WriteFile(k.keyFile(role, public), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func (k Keyring) load(role string, public format.PublicKey) (format.PrivateKey, error) {
	name := k.keyFile(role, public)
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("the %s key cannot be read, so nothing is signed: %w; restore that file from a backup", role, err)
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(ed25519.PrivateKey); ok && format.PrivateKey(private).Public() == public {
			return format.PrivateKey(private), nil
		}
	}
	return nil, fmt.Errorf("%s does not hold the %s key %s; restore that file from a backup", name, role, public.ID())
}

// EventKey returns the private half of an event key.
func (k Keyring) EventKey(public format.PublicKey) (format.PrivateKey, error) {
	return k.load("event", public)
}

// CheckpointKey returns the private half of the current checkpoint key.
func (k Keyring) CheckpointKey(p *Public) (format.PrivateKey, error) {
	return k.load("checkpoint", p.Trust.CheckpointKeys[len(p.Trust.CheckpointKeys)-1].Key)
}
