// Package confirm reads anchors from the auditor's own node, and turns them into
// checkpoints that were kept outside the ledger. Only final blocks count.
package confirm

import (
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// ErrFalse means that the chain contradicts the ledger. Any other error establishes nothing.
var ErrFalse = errors.New("REFUTED")

// finalState is a contract as far as its blocks are final. [evm.Final] is the real one.
type finalState interface {
	Newest(ctx context.Context, origin string) (*evm.Anchor, error)
	Anchored(ctx context.Context, origin string, size uint64) (*evm.Anchor, error)
}

// latestState is a contract in the newest block. [evm.Contract] is the real one.
type latestState interface {
	Anchored(ctx context.Context, origin string, size uint64) (*evm.Anchor, error)
	VerifyStep(ctx context.Context, seal format.Seal, index uint64, leaf format.Hash, proof []format.Hash) (bool, error)
	VerifySeal(ctx context.Context, size uint64, seal format.Seal, statement []byte, e *format.Event, proof []format.Hash) (bool, error)
}

// A Log is one tenant in a contract that the trust file pins.
type Log struct {
	Contract format.Contract

	final  finalState
	latest latestState
	config sequence.Config
	origin string
}

// Open finds the contract on a node's chain. address chooses among several, or is zero.
func Open(ctx context.Context, node *evm.Node, config sequence.Config, address format.Address) (*Log, error) {
	pinned, err := choose(config.Trust.Contracts, node.ChainID, address)
	if err != nil {
		return nil, err
	}
	contract, err := node.OpenFinal(ctx, pinned.Address)
	if errors.Is(err, evm.ErrNoContract) {
		return nil, fmt.Errorf("%w in a final block; if it is new, try again later", err)
	}
	if err != nil {
		return nil, err
	}
	origin := format.Origin(config.Trust.Ledger, config.Tenant)
	return &Log{Contract: pinned, final: contract, latest: contract.Contract, config: config, origin: origin}, nil
}

// choose returns the one pinned contract on a chain, which has the address unless that is zero.
func choose(pinned []format.Contract, chainID uint64, address format.Address) (format.Contract, error) {
	var found []format.Contract
	for _, c := range pinned {
		hasAddress := address == format.Address{} || c.Address == address
		if c.ChainID == chainID && hasAddress {
			found = append(found, c)
		}
	}
	if len(found) == 0 {
		const text = "your node is on chain %d, where the trust file pins no such contract; " +
			"check the node, and that the trust file is current"
		return format.Contract{}, fmt.Errorf(text, chainID)
	}
	if len(found) > 1 {
		err := fmt.Errorf("the trust file pins %d contracts on chain %d, and each could hold another history", len(found), chainID)
		return format.Contract{}, remedy.ConfirmEachContract.For(err)
	}
	return found[0], nil
}

// Newest returns the newest anchor, whose note the ledger has signed.
func (l *Log) Newest(ctx context.Context) (*evm.Anchor, error) {
	a, err := l.final.Newest(ctx, l.origin)
	if err != nil {
		return nil, err
	}
	if a == nil {
		const text = "the contract %s has no anchor of %s in a final block; check the tenant, or try again later"
		return nil, fmt.Errorf(text, l.Contract, l.origin)
	}
	fault := sequence.Fault{Reason: sequence.CheckpointSigInvalid, Detail: "its signature cannot be read"}
	if note, err := format.ParseNote(a.Note); err == nil {
		_, fault = l.config.CheckNote(note)
	}
	switch fault.Reason {
	case "":
		return a, nil
	case sequence.CheckpointUnverifiable:
		const text = "the contract's newest anchor: %s\nIf the ledger's keys have changed, get its current trust file"
		return nil, fmt.Errorf(text, fault.Detail)
	}
	return nil, fmt.Errorf("%w: the contract's newest anchor is not the ledger's: %s", ErrFalse, fault.Detail)
}

const withoutEvidence = "Without the evidence, this command gives the contract's newest checkpoint to verify it with"

// Claimed returns the anchor that evidence names.
func (l *Log) Claimed(ctx context.Context, claim *verify.ChainAnchor) (*evm.Anchor, error) {
	isHere := claim != nil && claim.ChainID == l.Contract.ChainID && claim.Address == l.Contract.Address.String()
	if !isHere {
		const text = "the evidence's last anchor of tenant %s, if it has one, is not in the contract %s\n%s"
		return nil, fmt.Errorf(text, l.config.Tenant, l.Contract, withoutEvidence)
	}
	note, err := format.ParseNote(claim.Checkpoint)
	if err != nil {
		return nil, err
	}
	a, err := l.final.Anchored(ctx, l.origin, note.Size)
	if err != nil {
		return nil, err
	}
	if a == nil {
		return nil, l.whyNotFinal(ctx, note.Size)
	}
	if a.Checkpoint != note.Checkpoint {
		return nil, errOtherHistory(note.Size, "evidence")
	}
	a.Note = note.Text
	return a, nil
}

// whyNotFinal returns the error for an anchor that no final block has.
func (l *Log) whyNotFinal(ctx context.Context, size uint64) error {
	a, err := l.latest.Anchored(ctx, l.origin, size)
	if err != nil {
		return err
	}
	if a != nil {
		return fmt.Errorf("the anchor of %d events is in block %d, which is not final yet; try again later", size, a.Block)
	}
	const text = "the contract has no anchor of %d events, though the evidence says so: " +
		"that is false, its block was replaced, or your node is behind\n%s"
	return fmt.Errorf(text, size, withoutEvidence)
}

func errOtherHistory(size uint64, than string) error {
	return fmt.Errorf("%w: the contract holds another history of the first %d events than the %s does", ErrFalse, size, than)
}

// Compare fails if the archive at path, of which held is one tenant, has the events that
// an anchor covers and they are others. It reads the archive again only where the anchor
// is not the one that this names.
func Compare(ctx context.Context, path string, trust []byte, held verify.Range, a *evm.Anchor) error {
	isOutside := a.Size+1 < held.FromSeq || a.Size > held.ToSeq
	isNamed := held.Unconfirmed != nil && held.Unconfirmed.Size == a.Size
	if isOutside || isNamed {
		return nil
	}
	report, err := verify.Path(ctx, path, verify.Options{Trust: trust, Checkpoints: [][]byte{[]byte(a.Note)}})
	if err != nil {
		return err
	}
	if report.Verdict == verify.Failed {
		return errOtherHistory(a.Size, "archive")
	}
	return nil
}
