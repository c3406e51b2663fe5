// Package confirm reads anchors from the auditor's own node, and turns them into
// checkpoints that were kept outside the ledger. Only final blocks count.
package confirm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// ErrFalse means that the chain contradicts the ledger. Any other error establishes nothing.
var ErrFalse = errors.New("REFUTED")

// A Log is one tenant in a contract that the trust file pins.
type Log struct {
	*evm.Final
	config sequence.Config
	origin string
}

// Open finds the contract on a node's chain. address chooses among several, or is zero.
func Open(ctx context.Context, node *evm.Node, config sequence.Config, address format.Address) (*Log, error) {
	pinned := slices.DeleteFunc(slices.Clone(config.Trust.Contracts), func(c format.Contract) bool {
		return c.ChainID != node.ChainID || address != format.Address{} && c.Address != address
	})
	if len(pinned) == 0 {
		return nil, fmt.Errorf("your node is on chain %d, where the trust file pins no such contract; check the node, and that the trust file is current", node.ChainID)
	} else if len(pinned) > 1 {
		return nil, fmt.Errorf("the trust file pins %d contracts on chain %d, and each could hold another history; confirm each, with --contract", len(pinned), node.ChainID)
	}
	contract, err := node.OpenFinal(ctx, pinned[0].Address)
	if errors.Is(err, evm.ErrNoContract) {
		err = fmt.Errorf("%w in a final block; if it is new, try again later", err)
	}
	return &Log{contract, config, format.Origin(config.Trust.Ledger, config.Tenant)}, err
}

// Newest returns the newest anchor, whose note the ledger has signed.
func (l *Log) Newest(ctx context.Context) (*evm.Anchor, error) {
	a, err := l.Final.Newest(ctx, l.origin)
	if err != nil {
		return nil, err
	} else if a == nil {
		return nil, fmt.Errorf("the contract %s has no anchor of %s in a final block; check the tenant, or try again later", l.Contract, l.origin)
	}
	fault := sequence.Fault{Reason: sequence.CheckpointSigInvalid, Detail: "its signature cannot be read"}
	if note, err := format.ParseNote(a.Note); err == nil {
		_, fault = l.config.CheckNote(note)
	}
	switch fault.Reason {
	case "":
		return a, nil
	case sequence.CheckpointUnverifiable:
		return nil, fmt.Errorf("the contract's newest anchor: %s\nIf the ledger's keys have changed, get its current trust file", fault.Detail)
	}
	return nil, fmt.Errorf("%w: the contract's newest anchor is not the ledger's: %s", ErrFalse, fault.Detail)
}

// Claimed returns the anchor that evidence names.
func (l *Log) Claimed(ctx context.Context, claim *verify.ChainAnchor) (*evm.Anchor, error) {
	const instead = "Without the evidence, this command gives the contract's newest checkpoint to verify it with"
	if claim == nil || claim.ChainID != l.ChainID || claim.Address != l.Address.String() {
		return nil, fmt.Errorf("the evidence's last anchor of tenant %s, if it has one, is not in the contract %s\n%s", l.config.Tenant, l.Contract, instead)
	}
	note, err := format.ParseNote(claim.Checkpoint)
	if err != nil {
		return nil, err
	}
	a, err := l.Anchored(ctx, l.origin, note.Size)
	switch {
	case err != nil:
		return nil, err
	case a != nil && a.Checkpoint != note.Checkpoint:
		return nil, fmt.Errorf("%w: the contract holds another history of the first %d events than the evidence does", ErrFalse, note.Size)
	case a != nil:
		a.Note = note.Text
		return a, nil
	}
	a, err = l.Contract.Anchored(ctx, l.origin, note.Size) // in the newest state
	if err != nil {
		return nil, err
	} else if a != nil {
		return nil, fmt.Errorf("the anchor of %d events is in block %d, which is not final yet; try again later", note.Size, a.Block)
	}
	return nil, fmt.Errorf("the contract has no anchor of %d events, though the evidence says so: that is false, its block was replaced, or your node is behind\n%s", note.Size, instead)
}

// Compare fails if the archive at path, of which held is one tenant, has the events that
// an anchor covers and they are others. It reads the archive again only where the anchor
// is not the one that this names.
func Compare(ctx context.Context, path string, trust []byte, held verify.Range, a *evm.Anchor) error {
	if a.Size+1 < held.FromSeq || a.Size > held.ToSeq || held.Unconfirmed != nil && held.Unconfirmed.Size == a.Size {
		return nil
	}
	report, err := verify.Path(ctx, path, verify.Options{Trust: trust, Checkpoints: [][]byte{[]byte(a.Note)}})
	if err == nil && report.Verdict == verify.Failed {
		err = fmt.Errorf("%w: the contract holds another history of the first %d events than the archive does", ErrFalse, a.Size)
	}
	return err
}
