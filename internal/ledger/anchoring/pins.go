package anchoring

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/record"
)

// Pins lists what [Anchor] has added to the trust file.
func Pins(l *ledger.Ledger) (pins []record.Pin, err error) {
	public, err := l.Keyring.Read()
	if err != nil {
		return nil, err
	}
	add := func(kind, name, about string) {
		pins = append(pins, record.Pin{Type: kind, Name: name, About: about})
	}
	trust := public.Trust
	roots, rootsErr := trust.Roots() // the other pins are listed all the same
	for i, root := range roots {
		add(format.AnchorTimestamp, keyring.RootID(trust.TimestampRoots[i]), root.Subject.String())
	}
	for _, w := range trust.Witnesses {
		add(format.AnchorWitness, w.Key.Name(), fmt.Sprintf("%d of %d must cosign; %s", trust.WitnessQuorum, len(trust.Witnesses), w.Key))
	}
	for _, c := range trust.Contracts {
		add(format.AnchorEVM, c.Address.String(), fmt.Sprint("chain ", c.ChainID))
	}
	return pins, rootsErr
}

// HasWitnesses reports whether the trust file has any.
func HasWitnesses(l *ledger.Ledger) (bool, error) {
	public, err := l.Keyring.Read()
	if err != nil {
		return false, err
	}
	return len(public.Trust.Witnesses) > 0, nil
}

// Unpin removes the pin of this name.
func Unpin(ctx context.Context, l *ledger.Ledger, name string) error {
	_, err := l.Keyring.Update(ctx, func(p *keyring.Public) error { return p.Unpin(name) })
	return err
}
