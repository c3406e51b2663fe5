package ledger

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A Shortfall is what a tenant is known to have signed, and the database does not have. It is
// stored there, so that every host knows of it.
type Shortfall struct {
	Claims  []keyring.Claim `json:"claims,omitempty"`
	Heads   []keyring.Head  `json:"heads,omitempty"`
	Reached uint64          `json:"reached"`
	// Cosigned has, by a witness's key, the size that it says it has. That counts while the trust file has the witness.
	Cosigned map[string]uint64 `json:"cosigned,omitempty"`
	keyring.End
}

func (s *Shortfall) isEmpty() bool { return s.Reached == 0 && s.End == keyring.End{} }

// AddClaim notes a checkpoint that the database does not extend.
func (s *Shortfall) AddClaim(c keyring.Claim) {
	if !slices.Contains(s.Claims, c) {
		s.Claims = append(s.Claims, c)
	}
	s.Reached = max(s.Reached, c.Size)
}

// AddHead notes an acknowledged event that the database does not have.
func (s *Shortfall) AddHead(h keyring.Head) {
	if !slices.Contains(s.Heads, h) {
		s.Heads = append(s.Heads, h)
	}
	s.Reached = max(s.Reached, h.Seq)
}

func (s *Shortfall) merge(more Shortfall) {
	for _, c := range more.Claims {
		s.AddClaim(c)
	}
	for _, h := range more.Heads {
		s.AddHead(h)
	}
	s.Reached = max(s.Reached, more.Reached)
	s.Retired = s.Retired || more.Retired
	s.Endless = s.Endless || more.Endless
}

// StoredShortfalls returns, by tenant, what hosts and recoveries have found missing.
func (l *Ledger) StoredShortfalls(ctx context.Context) (map[string]Shortfall, error) {
	text, err := l.Store.Lacking(ctx)
	if err != nil {
		return nil, err
	}
	return decodeShortfalls(text)
}

func decodeShortfalls(text []byte) (map[string]Shortfall, error) {
	all := map[string]Shortfall{}
	if text == nil {
		return all, nil
	}
	err := format.Decode(text, &all)
	return all, err
}

// haltIfBehind returns err. If that says that the database has lost events, it first stops every
// host: one whose marks are older would sign a second history.
func (l *Ledger) haltIfBehind(ctx context.Context, err error) error {
	isNewLoss := errors.Is(err, record.ErrStale) && !errors.Is(err, store.ErrRecovering)
	if !isNewLoss {
		return err
	}
	l.DoubtMarks()
	if l.CheckOutsideMutate(ctx) != nil { // Mutate holds a lock that the halt needs; the next write halts
		return err
	}
	if haltErr := l.HaltAllHosts(ctx); haltErr != nil {
		const text = "%w\nStop the other hosts, if there are any, for they could not be told: %s"
		return remedy.Reword(haltErr, text, err, haltErr.Error())
	}
	return err
}

// HaltAllHosts does nothing unless the key folder shows a loss.
func (l *Ledger) HaltAllHosts(ctx context.Context) error {
	own, err := l.ownShortfalls(ctx)
	if err != nil || len(own) == 0 {
		return err
	}
	merge := func(tenants []string, stored []byte) ([]byte, error) {
		all, err := decodeShortfalls(stored)
		for _, tenant := range tenants {
			s := all[tenant]
			s.merge(own[tenant])
			all[tenant] = s
		}
		return format.Encode(all), err
	}
	// Every refused write comes here, so the lock is taken only if there is something to add.
	tenants := slices.Sorted(maps.Keys(own))
	state, err := l.Store.State(ctx)
	if err != nil {
		return err
	}
	stored, err := l.Store.Lacking(ctx)
	if err != nil {
		return err
	}
	merged, err := merge(tenants, stored)
	if err != nil {
		return err
	}
	if state.Recovering && bytes.Equal(merged, stored) {
		return nil
	}
	return l.Store.Halt(ctx, tenants, merge)
}

// ownShortfalls compares the database with the key folder, in every tenant that is not retired.
func (l *Ledger) ownShortfalls(ctx context.Context) (map[string]Shortfall, error) {
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	tenants, err := l.Keyring.MarkedTenants()
	if err != nil {
		return nil, err
	}
	for _, key := range public.Trust.EventKeys {
		tenants = slices.AppendSeq(tenants, maps.Keys(key.LastSeq))
	}
	slices.Sort(tenants)
	retired, err := l.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]Shortfall{}
	for _, tenant := range slices.Compact(tenants) {
		if retired[tenant] != nil {
			continue
		}
		s, err := l.Log(tenant).ownShortfall(ctx, public)
		if err != nil {
			return nil, err
		}
		if !s.isEmpty() {
			found[tenant] = s
		}
	}
	return found, nil
}

func (g Log) ownShortfall(ctx context.Context, public *keyring.Public) (s Shortfall, err error) {
	mark, err := g.Ledger.Keyring.Mark(g.Tenant)
	if err != nil {
		return s, err
	}
	s.End = mark.End
	lost, err := g.HasLost(ctx, keyring.Head{Seq: mark.Tree.Size(), Hash: mark.Last})
	if err != nil {
		return s, err
	}
	if lost {
		s.AddClaim(keyring.Claim{Size: mark.Tree.Size(), Root: mark.Tree.Root()})
	}
	unmet, err := g.unmetClaims(ctx, mark)
	if err != nil {
		return s, err
	}
	for _, claim := range unmet {
		s.AddClaim(claim)
	}

	acknowledged, err := g.Ledger.Keyring.Head(g.Tenant)
	if err != nil {
		return s, err
	}
	lost, err = g.HasLost(ctx, acknowledged)
	if err != nil {
		return s, err
	}
	if lost {
		s.AddHead(acknowledged)
	}

	head, err := g.Head(ctx)
	if err != nil {
		return s, err
	}
	if rotatedAt, _ := public.Reached(g.Tenant); head.Seq < rotatedAt {
		s.Reached = max(s.Reached, rotatedAt)
	}
	return s, nil
}
