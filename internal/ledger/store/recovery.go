package store

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// ErrRecovering is returned for every write between a restore and the end of its recovery.
var ErrRecovering = remedy.FinishRecovery.For(fmt.Errorf(
	"%w: it is a backup, a host has found that it lost events, or its recovery has not finished.\n"+
		"Writing might sign a second history, so this ledger refuses", record.ErrStale))

// ErrRetired is returned for every write to a tenant that has a successor.
var ErrRetired = errors.New("is retired")

// Retired returns [ErrRetired] for a tenant.
func Retired(tenant, successor string) error {
	return errkind.Conflict.Errorf("tenant %s %w, and takes no event; record to tenant %s", tenant, ErrRetired, successor)
}

// These are spelled as in their indexes.
const (
	succession     = `action = 'audit.succession'`
	retiredErasure = `action = 'audit.retired_erasure'`
)

// ErasedElsewhere is the erased_by of an event that was erased after its tenant was retired.
// It points past every range, so a verifier counts the event as withheld.
const ErasedElsewhere = format.MaxSeq

// SetRecovering makes every host refuse writes, or take them again.
func (s *Store) SetRecovering(ctx context.Context, on bool) error {
	return s.exclusively(ctx, func(sql session) error { return setRecovering(sql, on) })
}

func setRecovering(sql session, on bool) error {
	return sql.exec(`UPDATE deedlog_ledger SET recovering = CASE WHEN NOT ? THEN 0 WHEN recovering = 0 THEN 1 ELSE recovering END`, on)
}

// Halt is [Store.SetRecovering] and [Store.SetLacking] in one transaction, for tenants that have lost
// events. It leaves out those that a recovery has retired meanwhile. merge gets the rest and the
// stored text, and returns the new text.
//
// Nothing is read through another connection, since behind a pooler the waiting writers may hold them all.
func (s *Store) Halt(ctx context.Context, tenants []string, merge func(tenants []string, stored []byte) ([]byte, error)) error {
	return s.exclusively(ctx, func(sql session) error {
		var live []string
		for _, name := range tenants {
			t, err := readTenant(sql.row, name)
			if err != nil {
				return err
			}
			if t.Successor == "" {
				live = append(live, name)
			}
		}
		stored, err := s.lacking(sql.row)
		if err != nil || live == nil {
			return err
		}
		text, err := merge(live, stored)
		if err != nil {
			return err
		}
		if err := setRecovering(sql, true); err != nil {
			return err
		}
		return s.setLacking(sql, text)
	})
}

// SetFromBackup makes the database what [Store.BackUp] would have made it.
func (s *Store) SetFromBackup(ctx context.Context) error {
	return s.exclusively(ctx, func(sql session) error { return sql.exec(`UPDATE deedlog_ledger SET recovering = 2`) })
}

// SetLacking leaves a text for the next recovery, on whichever host.
func (s *Store) SetLacking(ctx context.Context, text []byte) error {
	return s.exclusively(ctx, func(sql session) error { return s.setLacking(sql, text) })
}

func (s *Store) setLacking(sql session, text []byte) error {
	return sql.exec(`UPDATE deedlog_ledger SET lacking = ?`, fmt.Sprintf("%x %s", s.mac("lacking", string(text)), text))
}

// Lacking returns the text of [Store.SetLacking]. It is nil if there is none, or if its MAC is wrong.
func (s *Store) Lacking(ctx context.Context) ([]byte, error) { return s.lacking(s.rows(ctx)) }

func (s *Store) lacking(query rowSource) ([]byte, error) {
	stored, err := scanOne[string](query(`SELECT lacking FROM deedlog_ledger`))
	if err != nil {
		return nil, err
	}
	mac, text, _ := strings.Cut(stored, " ")
	want := fmt.Appendf(nil, "%x", s.mac("lacking", text))
	if !hmac.Equal([]byte(mac), want) {
		return nil, nil
	}
	return []byte(text), nil
}

// Replay puts back events that the database has lost, which the caller has verified and which
// follow its head, and repeats the erasures among them. The store must be recovering, and stay
// so until the tenant is reindexed.
func (s *Store) Replay(ctx context.Context, tenant string, rows []*Row) error {
	return s.exclusively(ctx, func(sql session) error {
		head, err := readHead(sql.row, tenant)
		if err != nil {
			return err
		}
		if rows[0].Seq != head.Seq+1 || rows[0].PrevHash != head.Hash {
			return fmt.Errorf("tenant %s has changed meanwhile; let one recovery run at a time", tenant)
		}
		for _, r := range rows {
			r.KeptDigest = r.MetaDigest()
		}
		span := format.Span{From: rows[0].Seq, To: rows[len(rows)-1].Seq}
		if err := insertEvents(s.newLocksmith(sql, tenant), span, slices.Values(rows)); err != nil {
			return err
		}
		for _, r := range rows {
			if r.Action != format.ActionErasure {
				continue
			}
			if err := s.repeatErasure(sql, tenant, r, r.Seq); err != nil {
				return err
			}
		}
		return nil
	})
}

// RepeatRetiredErasure does again what one of [Store.RetiredErasures] records, which the caller has verified.
func (s *Store) RepeatRetiredErasure(ctx context.Context, r *Row) error {
	return s.exclusively(ctx, func(sql session) error { return s.repeatErasure(sql, r.TargetID, r, ErasedElsewhere) })
}

func (s *Store) repeatErasure(sql session, tenant string, r *Row, by uint64) error {
	listed, err := format.ParseErasure(r.Meta)
	if err != nil {
		return err
	}
	for cleared := uint64(0); cleared != allCleared; {
		cleared, err = s.clearSome(sql, tenant, listed.Seqs, cleared, by)
		if err != nil {
			return err
		}
	}
	return nil
}

// Succeed retires a tenant with the first event of another, also while the store is recovering.
// describe is called while writers wait.
func (s *Store) Succeed(ctx context.Context, retired, successor string, describe func() (format.Succession, error)) error {
	tx := s.newTx(successor)
	tx.recovers = true
	return s.exclusively(ctx, func(sql session) error {
		old, err := readTenant(sql.row, retired)
		if err != nil {
			return err
		}
		meta, err := describe()
		if err != nil {
			return err
		}
		if old.Successor != "" {
			return Retired(retired, old.Successor)
		}
		return tx.run(sql, func(tx *Tx) error {
			if tx.head.Seq > 0 {
				return fmt.Errorf("tenant %s has events, so it cannot take the place of another", successor)
			}
			tx.Append(Draft{Subject: format.UpkeepOf(format.ActionSuccession, retired), Meta: format.Encode(meta)})
			return nil
		})
	})
}

// TakeOver moves a tenant from a lost event key to a new one, which signs an event that says so.
// It does nothing if the tenant has the new key already. The store may be recovering.
func (s *Store) TakeOver(ctx context.Context, tenant string, key format.PrivateKey, meta format.KeyLossMeta) error {
	tx := s.newTx(tenant)
	tx.recovers = true
	tx.key = key
	return s.exclusively(ctx, func(sql session) error {
		return tx.run(sql, func(tx *Tx) error {
			if tx.stored.Key != key.Public() {
				tx.rotatedAt = tx.head.Seq
				tx.Append(Draft{Subject: format.Upkeep(format.ActionKeyLoss), Meta: format.Encode(meta)})
			}
			return nil
		})
	})
}

// Successions returns the events that retire tenants.
func (s *Store) Successions(ctx context.Context) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectAnyEvents+succession)
}

// RetiredErasures returns the events that record erasures in a retired tenant.
func (s *Store) RetiredErasures(ctx context.Context, retired string) ([]*Row, error) {
	return collect(ctx, s, scanEvent, selectAnyEvents+retiredErasure+` AND target_id = ?`, retired)
}
