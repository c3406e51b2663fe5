package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A Tx stages changes to one tenant. They stay in memory until the commit, so
// one operation of a group can fail without harming the others.
type Tx struct {
	store  *Store
	sql    session
	smith  *locksmith
	tenant string
	stored Tenant // as the transaction found it
	// recovers is set for the writes that a recovery makes.
	recovers bool
	// hasCleared is set once an erasure has had its portion of the transaction.
	hasCleared bool

	state
	runs          map[uint64]Run
	newestRuns    map[runKey]uint64 // among runs
	stepKeys      map[format.Hash]uint64
	vault         map[uint64][]byte
	newEntries    map[uint64][]byte     // in place of those that the vault has
	sessions      map[string]Transition // the newest in history
	replies       map[format.Hash]reply
	revoking      map[string]bool
	mustBeDurable bool
	undo          []func()

	// What has been read from the database. A key that is not stored has the zero value.
	storedRuns    map[runKey]Run
	storedStates  map[string]Transition
	storedKeys    map[format.Hash]uint64
	storedReplies map[format.Hash]reply
	revoked       *revocations
}

// state is the part of a transaction that a plain copy can restore.
type state struct {
	tip
	key       format.PrivateKey
	rotatedAt uint64
	staged    []*staged
	history   []Transition
	tokens    []Token
}

// A tip is the end of a tenant's chain and tree.
type tip struct {
	head Head
	tree merkle.Frontier
}

type staged struct {
	Row
	key format.PrivateKey
}

// A Draft is an event that has no place in the chain yet.
type Draft struct {
	format.Subject
	Meta        []byte // canonical
	PayloadHash format.Hash
	Salts       []byte
	StepTime    string
}

func (s *Store) newTx(tenant string) *Tx {
	return &Tx{
		store:  s,
		tenant: tenant,

		runs:       map[uint64]Run{},
		newestRuns: map[runKey]uint64{},
		stepKeys:   map[format.Hash]uint64{},
		vault:      map[uint64][]byte{},
		newEntries: map[uint64][]byte{},
		sessions:   map[string]Transition{},
		replies:    map[format.Hash]reply{},
		revoking:   map[string]bool{},

		storedRuns:    map[runKey]Run{},
		storedStates:  map[string]Transition{},
		storedKeys:    map[format.Hash]uint64{},
		storedReplies: map[format.Hash]reply{},
	}
}

func (s *Store) transact(ctx context.Context, tenant string, op func(*Tx) error) error {
	tx := s.newTx(tenant)
	err := s.backend.transact(ctx, tenant, func(sql session) error { return tx.run(sql, op) }, func() {
		// A crash before this line leaves events that nobody was told of, and whose loss would not show.
		s.config.Memory.remember(tenant, tx.staged)
		s.mu.Lock()
		defer s.mu.Unlock()
		if tx.head.Seq > s.tips[tenant].head.Seq {
			s.tips[tenant] = tx.tip
		}
	})
	return s.config.Memory.refused(ctx, err)
}

func (tx *Tx) run(sql session, op func(*Tx) error) error {
	tx.sql = sql
	tx.smith = tx.store.newLocksmith(sql, tx.tenant)
	tx.smith.askNewest()
	if err := tx.begin(); err != nil {
		return err
	}
	if err := op(tx); err != nil {
		return err
	}
	return tx.flush()
}

func commitFailed(err error) error {
	return fmt.Errorf("the commit failed, so the write may not be recorded: %w", err)
}

// attempt runs op, and takes back what it staged if it fails.
func (tx *Tx) attempt(op func(*Tx) error) error {
	before := tx.state
	tx.undo = tx.undo[:0]
	err := op(tx)
	if err != nil {
		tx.state = before
		for _, undo := range slices.Backward(tx.undo) {
			undo()
		}
	}
	return err
}

// put sets a map's entry in a way that attempt can take back.
func put[K comparable, V any](tx *Tx, m map[K]V, key K, value V) {
	old, existed := m[key]
	m[key] = value
	tx.undo = append(tx.undo, func() {
		if existed {
			m[key] = old
		} else {
			delete(m, key)
		}
	})
}

// RequireDurable says that the answer vouches for what is stored. The transaction then writes,
// if only in vain: PostgreSQL shows a commit whose wait for a synchronous standby was
// given up, and only a commit that has written waits for that standby again.
func (tx *Tx) RequireDurable() { tx.mustBeDurable = true }

// Tenant returns the tenant's name.
func (tx *Tx) Tenant() string { return tx.tenant }

// Head returns the tenant's newest event, staged or stored.
func (tx *Tx) Head() Head { return tx.head }

// storedSize returns the seq of the tenant's newest event that is not just staged.
func (tx *Tx) storedSize() uint64 { return tx.head.Seq - uint64(len(tx.staged)) }

// Key returns the key that signs the next event.
func (tx *Tx) Key() format.PrivateKey { return tx.key }

// Append stages an event, and returns the new head. Signing is left to the
// commit, because the next hash does not depend on it.
func (tx *Tx) Append(d Draft) Head { return tx.appendAt(tx.now(), d) }

// now is the ledger's clock, which never goes back within a tenant.
func (tx *Tx) now() string { return max(format.Timestamp(tx.store.config.Now()), tx.head.OccurredAt) }

func (tx *Tx) appendAt(now string, d Draft) Head {
	e := &staged{key: tx.key, Row: Row{Salts: d.Salts, StepTime: d.StepTime}}
	e.Event = format.Event{
		Tenant: tx.tenant, Seq: tx.head.Seq + 1, OccurredAt: now,
		Subject: d.Subject, Meta: d.Meta, PayloadHash: d.PayloadHash, PrevHash: tx.head.Hash,
	}
	rand.Read(e.MetaBlind[:])
	bare := e.Withheld() // so that the meta is hashed once
	e.KeptDigest = bare.KeptDigest
	e.Hash = bare.ComputeHash()
	tx.tree, e.Nodes = tx.tree.Append(format.LogLeaf(e.Hash))
	tx.head = Head{e.Seq, e.Hash, e.OccurredAt}
	tx.staged = append(tx.staged, e)
	return tx.head
}

// Rotate stages the event with which the tenant's key hands over to next.
func (tx *Tx) Rotate(next format.PrivateKey) {
	meta := format.Encode(format.RotationMeta{Key: next.Public()})
	tx.rotatedAt = tx.Append(Draft{Subject: format.Upkeep(format.ActionKeyRotation), Meta: meta}).Seq
	tx.key = next
}

// Consistency proves that an earlier checkpoint is of the tenant's log as it
// stands, staged events included. It checks the proof before it returns it.
func (tx *Tx) Consistency(from format.Checkpoint) ([]format.Hash, error) {
	t := tree(tx.sql.row, tx.tenant)
	storedNode := t.Node
	storedSize := tx.storedSize()
	t.Node = func(last uint64, level uint) (format.Hash, error) {
		if last <= storedSize {
			return storedNode(last, level)
		}
		return tx.staged[last-storedSize-1].node(level)
	}
	proof, err := t.Consistency(from.Size, tx.head.Seq)
	if err == nil {
		err = merkle.SHA256.VerifyConsistency(from.Size, tx.head.Seq, proof, from.Root, tx.tree.Root())
	}
	if err != nil {
		return nil, remedy.Check.For(fmt.Errorf("the stored log tree does not extend the checkpoint of size %d", from.Size))
	}
	return proof, nil
}

// flush signs the staged events on all cores, and inserts them as they come.
func (tx *Tx) flush() error {
	if err := tx.saveVault(); err != nil {
		return err
	}
	if err := tx.saveReplies(); err != nil {
		return err
	}
	if len(tx.staged) == 0 {
		if tx.mustBeDurable && tx.store.dialect.replicated {
			return tx.sql.exec(`UPDATE deedlog_tenants SET rotated_at = rotated_at WHERE tenant = ?`, tx.tenant)
		}
		return nil
	}
	for _, save := range []func() error{tx.saveTenant, tx.saveRuns, tx.saveHistory, tx.saveTokens, tx.saveStepKeys} {
		if err := save(); err != nil {
			return err
		}
	}
	return insertEvents(tx.smith, format.Span{From: tx.storedSize() + 1, To: tx.head.Seq}, func(yield func(*Row) bool) {
		for e := range signed(tx.staged) {
			if !yield(&e.Row) {
				return
			}
		}
	})
}
