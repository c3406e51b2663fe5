package store

import (
	"context"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/vault/reading"
)

// entriesAtOnce is how many steps one query asks for. Of each entry it reads at most 64 KiB.
const entriesAtOnce = 256

// amongSeqs returns a condition on seq, and its one argument.
func (s *Store) amongSeqs(seqs []uint64) (condition string, list string) { return s.among("seq", seqs) }

func (s *Store) among(column string, seqs []uint64) (condition string, list string) {
	text, _ := json.Marshal(seqs) // numbers have a form
	if s.dialect == postgresDialect {
		return column + ` = ANY(ARRAY(SELECT json_array_elements_text(?::json)::bigint))`, string(text)
	}
	return column + ` IN (SELECT value FROM json_each(?))`, string(text)
}

// EntrySizes returns the sizes of the vault's entries among seqs, by seq.
func (s *Store) EntrySizes(ctx context.Context, tenant string, seqs []uint64) (map[uint64]int, error) {
	sizes := map[uint64]int{}
	among, list := s.amongSeqs(seqs)
	err := s.each(ctx, func(r row) error {
		var seq uint64
		var size int
		err := r.Scan(&seq, &size)
		sizes[seq] = size
		return err
	}, `SELECT seq, `+entrySize+` FROM deedlog_vault WHERE tenant = ? AND `+among, tenant, list)
	return sizes, err
}

// KeptSteps yields those of the steps that have a vault entry, unverified, in the order of seqs.
func (s *Store) KeptSteps(ctx context.Context, tenant string, seqs []uint64) iter.Seq2[*reading.Step, error] {
	return func(yield func(*reading.Step, error) bool) {
		for chunk := range slices.Chunk(seqs, entriesAtOnce) {
			found, err := s.keptSteps(ctx, tenant, chunk)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, seq := range chunk {
				if found[seq] == nil {
					continue
				}
				step := *found[seq]
				if step.Entry == nil {
					step.Salts, step.Entry, err = s.Secrets(ctx, tenant, seq)
				}
				erasedMeanwhile := err == nil && step.Salts == nil && step.Entry == nil
				if erasedMeanwhile {
					continue
				}
				if !yield(&step, err) || err != nil {
					return
				}
			}
		}
	}
}

// keptSteps leaves out the entries that are large.
func (s *Store) keptSteps(ctx context.Context, tenant string, seqs []uint64) (map[uint64]*reading.Step, error) {
	found := map[uint64]*reading.Step{}
	among, list := s.amongSeqs(seqs)
	// CROSS JOIN makes SQLite start from the entries, which most steps lack.
	query := `SELECT e.seq, occurred_at, actor, actor_kind, action, target_kind, target_id, payload_hash, prev_hash, hash, sig,
		meta, meta_blind, salts, CASE WHEN length(entry) <= 65536 THEN entry END,
		locked, ` + keyIn(recordLockers, "e") + `, ` + keyIn(recordLockers, "v") + `
		FROM deedlog_vault v CROSS JOIN deedlog_events e WHERE e.tenant = v.tenant AND e.seq = v.seq AND v.tenant = ? AND v.` + among
	err := s.each(ctx, func(r row) error {
		k := new(reading.Step)
		var details lockedDetails
		var entryKey []byte
		err := r.Scan(&k.Seq, &k.OccurredAt, &k.Actor, &k.ActorKind, &k.Action, &k.TargetKind, &k.TargetID,
			into{&k.PayloadHash}, into{&k.PrevHash}, into{&k.Hash}, &k.Sig, &k.Meta, into{&k.MetaBlind}, &k.Salts, &k.Entry,
			&details.locked, &details.key, &entryKey)
		details.openInto(&k.Meta, &k.MetaBlind, &k.Salts)
		k.Entry = lockerKey(entryKey).open(k.Entry)
		found[k.Seq] = k
		return err
	}, query, tenant, list)
	return found, err
}
