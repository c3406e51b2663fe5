package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A shortfall is what a tenant is known to have signed, and the database does not have. It is
// stored there, so that every host knows of it.
type shortfall struct {
	Claims  []keyring.Claim `json:"claims,omitempty"`
	Heads   []keyring.Head  `json:"heads,omitempty"`
	Reached uint64          `json:"reached"`
	// Cosigned has, by a witness's key, the size that it says it has. That counts while the trust file has the witness.
	Cosigned map[string]uint64 `json:"cosigned,omitempty"`
	keyring.End
}

func (s shortfall) isEmpty() bool { return s.Reached == 0 && s.End == keyring.End{} }

func (s shortfall) with(more shortfall) shortfall {
	return shortfall{
		Claims:   addOnce(s.Claims, more.Claims...),
		Heads:    addOnce(s.Heads, more.Heads...),
		Reached:  max(s.Reached, more.Reached),
		Cosigned: s.Cosigned,
		End:      keyring.End{Retired: s.Retired || more.Retired, Endless: s.Endless || more.Endless},
	}
}

// addOnce appends the values that the list does not have.
func addOnce[T comparable](list []T, values ...T) []T {
	for _, v := range values {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}

// storedShortfalls returns, by tenant, what hosts and recoveries have found missing.
func (l *Ledger) storedShortfalls(ctx context.Context) (map[string]shortfall, error) {
	text, err := l.store.Lacking(ctx)
	if err != nil {
		return nil, err
	}
	return decodeShortfalls(text)
}

func decodeShortfalls(text []byte) (map[string]shortfall, error) {
	lacking := map[string]shortfall{}
	if text == nil {
		return lacking, nil
	}
	err := format.Decode(text, &lacking)
	return lacking, err
}

// haltIfBehind returns err. If that says that the database has lost events, it first stops every
// host: one whose marks are older would sign a second history.
func (l *Ledger) haltIfBehind(ctx context.Context, err error) error {
	if !errors.Is(err, ErrStale) || errors.Is(err, store.ErrRecovering) {
		return err
	}
	l.marksHold.Store(false)
	if l.withinMutate(ctx) { // which holds a lock that the halt needs; the next write halts
		return err
	}
	if haltErr := l.haltAllHosts(ctx); haltErr != nil {
		return fmt.Errorf("%w\nStop the other hosts, if there are any, for they could not be told: %s", err, haltErr.Error())
	}
	return err
}

// haltAllHosts does nothing unless the key folder shows a loss.
func (l *Ledger) haltAllHosts(ctx context.Context) error {
	own, err := l.ownShortfalls(ctx)
	if err != nil || len(own) == 0 {
		return err
	}
	merge := func(tenants []string, stored []byte) ([]byte, error) {
		all, err := decodeShortfalls(stored)
		for _, tenant := range tenants {
			all[tenant] = all[tenant].with(own[tenant])
		}
		return format.Encode(all), err
	}
	// Every refused write comes here, so the lock is taken only if there is something to add.
	tenants := slices.Sorted(maps.Keys(own))
	database, err := l.store.Tenant(ctx, "")
	if err != nil {
		return err
	}
	stored, err := l.store.Lacking(ctx)
	if err != nil {
		return err
	}
	merged, err := merge(tenants, stored)
	if err != nil || database.Recovering && bytes.Equal(merged, stored) {
		return err
	}
	return l.store.Halt(ctx, tenants, merge)
}

// ownShortfalls compares the database with the key folder, in every tenant that is not retired.
func (l *Ledger) ownShortfalls(ctx context.Context) (map[string]shortfall, error) {
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	tenants, err := l.keys.MarkedTenants()
	if err != nil {
		return nil, err
	}
	for _, key := range public.Trust.EventKeys {
		tenants = slices.AppendSeq(tenants, maps.Keys(key.LastSeq))
	}
	retired, err := l.retirements(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]shortfall{}
	for _, tenant := range slices.Compact(slices.Sorted(slices.Values(tenants))) {
		if retired[tenant] != nil {
			continue
		}
		s, err := l.ownShortfall(ctx, public, tenant)
		if err != nil {
			return nil, err
		}
		if !s.isEmpty() {
			found[tenant] = s
		}
	}
	return found, nil
}

func (l *Ledger) ownShortfall(ctx context.Context, public *keyring.Public, tenant string) (s shortfall, err error) {
	mark, err := l.keys.Mark(tenant)
	if err != nil {
		return s, err
	}
	s.End = mark.End
	lost, err := l.hasLost(ctx, tenant, keyring.Head{Seq: mark.Tree.Size(), Hash: mark.Last})
	if err != nil {
		return s, err
	}
	if lost {
		s.Claims = []keyring.Claim{{Size: mark.Tree.Size(), Root: mark.Tree.Root()}}
	}
	unmet, err := l.unmetClaims(ctx, tenant, mark)
	if err != nil {
		return s, err
	}
	s.Claims = addOnce(s.Claims, unmet...)
	for _, c := range s.Claims {
		s.Reached = max(s.Reached, c.Size)
	}

	acknowledged, err := l.keys.Head(tenant)
	if err != nil {
		return s, err
	}
	if lost, err = l.hasLost(ctx, tenant, acknowledged); err != nil {
		return s, err
	}
	if lost {
		s.Heads = []keyring.Head{acknowledged}
		s.Reached = max(s.Reached, acknowledged.Seq)
	}

	rotated, _ := public.Reached(tenant)
	head, err := l.store.Head(ctx, tenant)
	if err == nil && head.Seq < rotated {
		s.Reached = max(s.Reached, rotated)
	}
	return s, err
}
