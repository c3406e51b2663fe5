package keyring

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// This file pins timestamp roots, witnesses and contracts. Each list is kept sorted, so
// that hosts which pin the same in any order print one trust file.

// PinRoot adds a timestamp root.
func (p *Public) PinRoot(der []byte) {
	p.Trust.TimestampRoots = insert(p.Trust.TimestampRoots, format.TimestampRoot{Certificate: der},
		func(a, b format.TimestampRoot) int { return bytes.Compare(a.Certificate, b.Certificate) })
}

// RootID returns the SHA-256 fingerprint of a root.
func RootID(root format.TimestampRoot) string {
	return format.Hash(sha256.Sum256(root.Certificate)).String()
}

// PinContract adds a contract.
func (p *Public) PinContract(c format.Contract) {
	p.Trust.Contracts = insert(p.Trust.Contracts, c, func(a, b format.Contract) int {
		return cmp.Or(cmp.Compare(a.ChainID, b.ChainID), bytes.Compare(a.Address[:], b.Address[:]))
	})
}

// PinWitness adds a witness or changes its URL. A new one raises the quorum to a
// majority, and never lowers it.
func (p *Public) PinWitness(key format.WitnessKey, url string) {
	if p.WitnessURLs == nil {
		p.WitnessURLs = map[string]string{}
	}
	t := &p.Trust
	before := len(t.Witnesses)
	p.WitnessURLs[key.String()] = url
	t.Witnesses = insert(t.Witnesses, format.Witness{Key: key}, func(a, b format.Witness) int {
		return cmp.Compare(a.Key.String(), b.Key.String())
	})
	if len(t.Witnesses) > before {
		t.WitnessQuorum = max(t.WitnessQuorum, len(t.Witnesses)/2+1)
	}
}

// insert adds v to a sorted list that does not have it yet.
func insert[T any](list []T, v T, compare func(a, b T) int) []T {
	if i, found := slices.BinarySearchFunc(list, v, compare); !found {
		return slices.Insert(list, i, v)
	}
	return list
}

// Unpin removes the root with this fingerprint, the witness with this name or key, or
// the contract at this address.
func (p *Public) Unpin(name string) error {
	t := &p.Trust
	count := func() int { return len(t.TimestampRoots) + len(t.Witnesses) + len(t.Contracts) }
	before := count()
	t.TimestampRoots = slices.DeleteFunc(t.TimestampRoots, func(r format.TimestampRoot) bool { return RootID(r) == name })
	t.Contracts = slices.DeleteFunc(t.Contracts, func(c format.Contract) bool {
		return strings.EqualFold(c.Address.String(), name) || c.String() == name
	})
	t.Witnesses = slices.DeleteFunc(t.Witnesses, func(w format.Witness) bool {
		named := w.Key.Name() == name || w.Key.String() == name
		if named {
			delete(p.WitnessURLs, w.Key.String())
		}
		return named
	})
	t.WitnessQuorum = min(t.WitnessQuorum, len(t.Witnesses))
	switch removed := before - count(); {
	case removed == 0:
		return remedy.ListPins.For(errkind.NotFound.Errorf("the trust file has no such root, witness or contract"))
	case removed > 1:
		return fmt.Errorf("%d entries have that name; give a witness's whole key, or a contract as 'ADDRESS on chain ID'", removed)
	}
	return nil
}
