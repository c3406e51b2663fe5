package evm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/contracts"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

type compiled struct {
	EVM struct{ Bytecode, DeployedBytecode struct{ Object data } }
}

var code = sync.OnceValue(func() (all struct{ DeedlogAnchor, DeedlogMaker compiled }) {
	if err := json.Unmarshal([]byte(contracts.DeedlogAnchor), &all, json.MatchCaseInsensitiveNames(true)); err != nil {
		panic("evm: " + err.Error())
	}
	return all
})

// madeBy returns the address of the contract that a DeedlogMaker makes, as in EIP-1014.
func madeBy(maker format.Address) format.Address {
	initial := merkle.Keccak256(code().DeedlogAnchor.EVM.Bytecode.Object)
	return addressOf(slices.Concat([]byte{0xff}, maker[:], make([]byte, word), initial[:]))
}

// ErrNoContract means that an address has no code.
var ErrNoContract = errors.New("there is no contract")

// A Contract is a deployment whose code has been checked, as it stands at a block.
type Contract struct {
	format.Contract
	node  *Node
	block Block
}

// Open checks that an address has the contract's very code, which no one can replace,
// and that its own constructor made it: another could have left any anchors in it.
func (n *Node) Open(ctx context.Context, address format.Address, block Block) (*Contract, error) {
	c := &Contract{format.Contract{ChainID: n.ChainID, Address: address}, n, block}
	var found data
	err := n.ask(ctx, &found, "eth_getCode", address, block)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fmt.Errorf("%w at %s", ErrNoContract, c)
	case !bytes.Equal(found, code().DeedlogAnchor.EVM.DeployedBytecode.Object):
		return nil, fmt.Errorf("the code at %s is not deedlog's contract, or is that of a later release", c)
	}
	out, err := c.call(ctx, 1, "maker")
	if err != nil {
		return nil, err
	}
	if madeBy(out.address()) != address {
		return nil, fmt.Errorf("the contract %s has deedlog's code but was made in another way, so what it holds may have been planted", c)
	}
	return c, nil
}

// awaitVisible waits a little for a write to show. One URL may stand for several nodes.
func awaitVisible(ctx context.Context, shows func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return poll(ctx, shows)
}

// Deploy makes a contract that the account owns.
func (n *Node) Deploy(ctx context.Context, from *Account) (c *Contract, err error) {
	hash, nonce, err := n.offer(ctx, from, nil, code().DeedlogMaker.EVM.Bytecode.Object)
	if err != nil {
		return nil, err
	}
	address := madeBy(addressOf(rlp([]any{from.Address[:], nonce})))
	err = n.awaitReceipt(ctx, hash)
	if err == nil {
		err = awaitVisible(ctx, func() (err error) {
			c, err = n.Open(ctx, address, Latest)
			return err
		})
	}
	if err != nil {
		return nil, remedy.UseContract.For(fmt.Errorf("%w; the contract would be at %s", err, address), address)
	}
	return c, nil
}

func (c *Contract) call(ctx context.Context, words int, function string, args ...any) (result, error) {
	var out data
	err := c.node.ask(ctx, &out, "eth_call", map[string]any{"to": c.Address, "data": data(calldata(function, args...))}, c.block)
	if err == nil && len(out) < words*word {
		err = fmt.Errorf("its answer to %s is not the contract's", function)
	}
	return result(out), err
}

// An Anchor is a checkpoint that the contract holds.
type Anchor struct {
	format.Checkpoint
	Block uint64
	At    time.Time
	// Note is set for the newest one. Its signature has not been checked.
	Note string
}

// Anchored returns the anchor of this size, or nil.
func (c *Contract) Anchored(ctx context.Context, origin string, size uint64) (*Anchor, error) {
	out, err := c.call(ctx, 3, "anchored", origin, size)
	if err != nil || out.uint64(2) == 0 {
		return nil, err
	}
	return &Anchor{
		Checkpoint: format.Checkpoint{Origin: origin, Size: size, Root: out.hash(0)},
		Block:      out.uint64(1),
		At:         time.Unix(int64(out.uint64(2)), 0).UTC(),
	}, nil
}

// Newest returns the newest anchor, or nil.
func (c *Contract) Newest(ctx context.Context, origin string) (*Anchor, error) {
	out, err := c.call(ctx, 3, "latest", origin)
	if err != nil || out.uint64(0) == 0 {
		return nil, err
	}
	a, err := c.Anchored(ctx, origin, out.uint64(0))
	if a == nil {
		return nil, errors.Join(errors.New("its answers about the newest anchor do not agree"), err)
	}
	signature := out[3*word:]
	a.Note = a.WithLine(signature[:min(out.uint64(2), uint64(len(signature)))])
	return a, nil
}

// Submit anchors a checkpoint, with the proof from the newest anchor and the note's
// standard line. It returns once the node shows it, which is before that is final.
func (c *Contract) Submit(
	ctx context.Context, from *Account, checkpoint format.Checkpoint, proof []format.Hash, line []byte,
) (a *Anchor, err error) {
	out, err := c.call(ctx, 1, "owner")
	if err != nil {
		return nil, err
	}
	if owner := out.address(); owner != from.Address {
		return nil, fmt.Errorf("the contract %s belongs to %s, and the key is of %s", c, owner, from.Address)
	}
	input := calldata("anchor", checkpoint.Origin, checkpoint.Size, checkpoint.Root, proof, line)
	if err := c.node.send(ctx, from, c.Address[:], input); err != nil {
		return nil, err
	}
	err = awaitVisible(ctx, func() (err error) {
		a, err = c.Anchored(ctx, checkpoint.Origin, checkpoint.Size)
		if err != nil {
			return err
		}
		if a == nil || a.Checkpoint != checkpoint {
			return errors.New("it says that the transaction was mined, but the contract does not hold the checkpoint")
		}
		return nil
	})
	return a, err
}

// VerifyStep asks whether a leaf is a step of a sealed run.
func (c *Contract) VerifyStep(ctx context.Context, seal format.Seal, index uint64, leaf format.Hash, proof []format.Hash) (bool, error) {
	out, err := c.call(ctx, 1, "verifyStep", seal.Root, seal.Count, index, leaf, proof)
	return err == nil && out.uint64(0) == 1, err
}

// VerifySeal asks whether e, whose payload is statement, seals that run under the anchor
// of this size.
func (c *Contract) VerifySeal(
	ctx context.Context, size uint64, seal format.Seal, statement []byte, e *format.Event, proof []format.Hash,
) (bool, error) {
	sealEvent := tuple{
		seal.Run, seal.Count, seal.Root, statement,
		e.Tenant, e.Seq, e.OccurredAt, e.Actor, e.ActorKind, e.MetaDigest(), e.PrevHash,
	}
	out, err := c.call(ctx, 1, "verifySeal", seal.Origin, size, sealEvent, proof)
	return err == nil && out.uint64(0) == 1, err
}
