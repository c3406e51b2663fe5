// Package keyring keeps what must stay out of the database, in a private folder:
//
//	keyring.json          the ledger's name, its public keys, and where off-host keys and witnesses are
//	event-<id>.pem        the event key, as PKCS #8; two during a rotation
//	checkpoint-<id>.pem   the checkpoint keys
//	seal-<id>.pem         the seal keys, if any
//	secret                keys the HMACs in the database
//	vault-recipients      the age public keys of the vault, while it keeps all content
//	vault-commands        the same, while it keeps only commands
//	vault-version         the version of that setting, which the hosts of one PostgreSQL share
//	postgres              says, by being there, that the database is PostgreSQL
//	from-backup           says, by being there, that the marks may be old
//	places.json           where tiles were published, and the buckets that were exported to
//	marks/<tenant>.json   how far the tenant's log has been signed
//	marks/<tenant>.head   the tenant's newest event that this host has acknowledged
package keyring

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/filelock"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

const (
	keyringFormat = "deedlog.keyring.v1"
	secretSize    = 32
	postgresFile  = "postgres"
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
	// Retired lists the checkpoint and seal keys of Trust that sign no more.
	Retired []format.PublicKey `json:"retired_keys,omitempty"`
	// Lost lists the ids, in notes, of checkpoint keys that the folder does without.
	Lost []uint32 `json:"lost_key_ids,omitempty"`
	// OffHost says where the checkpoint keys of Trust are that never had a file here.
	OffHost []cloud.Key `json:"off_host_keys,omitempty"`
	// WitnessURLs says where the witnesses of Trust are, by key.
	WitnessURLs map[string]string `json:"witness_urls,omitempty"`
}

// Current returns the newest event key that the trust file lists.
func (p *Public) Current() format.PublicKey {
	return p.Trust.EventKeys[len(p.Trust.EventKeys)-1].Key
}

// Endless is a retired event key's last seq in a tenant of which nobody knows how far it went.
const Endless = format.MaxSeq - 1

// Reached returns the last seq of a tenant that a retired event key has signed, and whether
// one of them may have signed any number more.
func (p *Public) Reached(tenant string) (seq uint64, endless bool) {
	for _, key := range p.Trust.EventKeys {
		if last := key.LastSeq[tenant]; last == Endless {
			endless = true
		} else {
			seq = max(seq, last)
		}
	}
	return seq, endless
}

// LogKey returns the checkpoint key that signs the standard line.
func (p *Public) LogKey() format.PublicKey { return p.inUse(Checkpoint, format.Ed25519) }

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
	event, err := k.generate(Event, format.Ed25519)
	if err != nil {
		return nil, err
	}
	checkpoint, err := k.generate(Checkpoint, format.Ed25519)
	if err != nil {
		return nil, err
	}
	if err := k.newSecret(); err != nil {
		return nil, err
	}
	p := &Public{Format: keyringFormat, Trust: format.Trust{
		Format: format.TrustFormat, Ledger: ledger,
		EventKeys:      []format.EventKey{{Key: event}},
		CheckpointKeys: []format.CheckpointKey{{Key: checkpoint}},
	}}
	return p, k.write(p)
}

func (k Keyring) newSecret() error {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	return durable.WriteFile(k.path("secret"), secret)
}

// Read returns the public keys.
func (k Keyring) Read() (*Public, error) {
	name := k.path("keyring.json")
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	p, err := parsePublic(text)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or was written by a newer deedlog: %w", name, err)
	}
	return p, nil
}

func parsePublic(text []byte) (*Public, error) {
	p := new(Public)
	if err := format.Decode(text, p); err != nil {
		return nil, err
	}
	if err := p.Trust.Check(); err != nil {
		return nil, err
	}
	if p.Format != keyringFormat || p.LogKey().IsZero() {
		return nil, errors.New("it is not a " + keyringFormat)
	}
	return p, nil
}

// removeFile durably removes a file of the folder, which may be gone already.
func (k Keyring) removeFile(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.SyncDir(k.path())
}

func (k Keyring) write(p *Public) error {
	return durable.WriteFile(k.path("keyring.json"), append(format.Encode(p), '\n'))
}

// Update changes keyring.json under the lock, and reports whether it now differs.
func (k Keyring) Update(ctx context.Context, change func(*Public) error) (changed bool, err error) {
	unlock, err := k.Lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	p, err := k.Read()
	if err != nil {
		return false, err
	}
	before := format.Encode(p)
	if err := change(p); err != nil {
		return false, err
	}
	if bytes.Equal(before, format.Encode(p)) {
		return false, nil
	}
	if err := p.Trust.Check(); err != nil {
		return false, err
	}
	return true, k.write(p)
}

// Secret returns the key of the database's HMACs.
func (k Keyring) Secret() ([]byte, error) {
	secret, err := os.ReadFile(k.path("secret"))
	gone := errors.Is(err, fs.ErrNotExist)
	damaged := err == nil && len(secret) != secretSize
	if gone || damaged {
		err := fmt.Errorf("%s is gone or damaged; restore it from any backup, since it never changes\n"+
			"If no copy is left, write %d random bytes to it, rebuild the indexes, and make new tokens", k.path("secret"), secretSize)
		return nil, remedy.ReindexWithNewSecret.For(err)
	}
	return secret, err
}

// InPostgres reports whether the keys are for a PostgreSQL database. They never
// serve two databases, which would be two histories.
func (k Keyring) InPostgres() bool {
	_, err := os.Stat(k.path(postgresFile))
	return err == nil
}

// SetInPostgres makes [Keyring.InPostgres] true for good.
func (k Keyring) SetInPostgres() error {
	return durable.WriteFile(k.path(postgresFile), []byte("This ledger's events are in PostgreSQL.\n"))
}

// Lock keeps other processes from changing the keys.
func (k Keyring) Lock(ctx context.Context) (unlock func(), err error) {
	return filelock.Lock(ctx, k.path("keyring.lock"))
}
