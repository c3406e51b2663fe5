package store

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
)

// ofGateway stands for the source and the session in the MACs of the gateway's keys. No run's source has a NUL,
// so no caller can take one of those keys first, and keep a step of the gateway's from being recorded.
var ofGateway = format.RunMeta{Source: "\x00gateway"}

// GatewayKeys is [Tx.StepKeys] for what the gateway keeps of an owner. Those keys count across sessions.
func (tx *Tx) GatewayKeys(owner string, wanted []StepKey) (*StepKeys, error) {
	return tx.StepKeys(ofGateway, format.Sender{Owner: owner}, wanted)
}

// FindGatewayKeys returns the seq for each of an owner's keys that is recorded. It takes no lock.
func (s *Store) FindGatewayKeys(ctx context.Context, tenant, owner string, keys []string) (map[string]uint64, error) {
	keyOf := make(map[format.Hash]string, len(keys))
	macs := make([][]byte, len(keys))
	for i, key := range keys {
		mac := s.ownedMAC(tenant, owner, ofGateway, key)
		keyOf[mac] = key
		macs[i] = mac[:]
	}
	found := map[string]uint64{}
	visit := func(r row) error {
		var mac format.Hash
		var seq uint64
		err := r.Scan(into{&mac}, &seq)
		found[keyOf[mac]] = seq
		return err
	}
	ask := func(query string, args ...any) error { return s.eachOften(ctx, visit, query, args...) }
	return found, inLists(macs, ask, `SELECT mac, seq FROM deedlog_step_keys WHERE mac IN %s`)
}

// OwnersMAC returns a MAC of a digest that differs from owner to owner. Only the ledger's host can compute it.
func (s *Store) OwnersMAC(purpose, tenant, owner string, digest format.Hash) format.Hash {
	return s.mac("owner's digest", purpose, tenant, owner, string(digest[:]))
}
