package anchoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A Chain is an EVM chain. Package deedlog documents its fields.
type Chain struct {
	URL      string
	Key      []byte
	Contract string
	Deploy   bool
	MaxFee   float64
}

func (Chain) Type() string { return format.AnchorEVM }

func (c Chain) open(timeout time.Duration) (service, error) {
	const unusable = "the chain cannot be used: %w"
	at, err := outbound.New(c.URL, timeout)
	if err != nil {
		return nil, fmt.Errorf(unusable, err)
	}
	account, err := evm.ParseAccount(c.Key)
	if err != nil {
		return nil, fmt.Errorf(unusable, err)
	}
	if c.MaxFee < 0 || math.IsNaN(c.MaxFee) {
		return nil, fmt.Errorf(unusable, errors.New("the limit on its fee must be more than 0"))
	}
	account.MaxFee = cmp.Or(c.MaxFee, 0.05)
	s := onChain{at: at, account: account, deploy: c.Deploy, patience: 10 * cmp.Or(timeout, outbound.Timeout)}
	if c.Contract != "" {
		s.address, err = evm.ParseAddress(c.Contract)
		if err != nil {
			return nil, fmt.Errorf(unusable, err)
		}
	}
	return s, nil
}

type onChain struct {
	at       outbound.Service
	account  *evm.Account
	address  format.Address // or zero
	deploy   bool
	patience time.Duration
}

func (s onChain) isPinned(public *keyring.Public, last *Recorded) bool {
	var evidence format.EVMEvidence
	if format.DecodeMeta(last.Meta.Evidence, &evidence) != nil {
		return false
	}
	isWanted := s.address == format.Address{} || s.address == evidence.Address
	return isWanted && public.Trust.Pins(evidence.Contract)
}

func (s onChain) attest(ctx context.Context, j *job) (attested, error) {
	const failed = "no anchor is recorded with the node at %s: %w"
	contract, err := s.contract(ctx, j)
	if err != nil {
		return attested{}, fmt.Errorf(failed, s.at.Host(), err)
	}
	held, err := s.submit(ctx, j, contract)
	if err != nil {
		return attested{}, fmt.Errorf(failed, s.at.Host(), err)
	}
	if err := j.pin(ctx, func(p *keyring.Public) { p.PinContract(contract.Contract) }); err != nil {
		return attested{}, err
	}
	return attested{
		note:     j.checkpoint.Note,
		evidence: format.EVMEvidence{Contract: contract.Contract, Block: held.Block},
		by:       fmt.Sprintf("the contract %s, in block %d", contract, held.Block),
	}, nil
}

func (s onChain) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.patience, fmt.Errorf("it took over %v", s.patience))
}

// contract opens the contract that is named or pinned, or deploys one.
func (s onChain) contract(ctx context.Context, j *job) (*evm.Contract, error) {
	ctx, cancel := s.withPatience(ctx)
	defer cancel()
	node, err := evm.Dial(ctx, s.at)
	if err != nil {
		return nil, err
	}
	public, err := j.readKeys()
	if err != nil {
		return nil, err
	}
	mined, err := node.Time(ctx)
	if err != nil {
		return nil, err
	}
	// Blocks come too unevenly to show a smaller error.
	if j.now().Sub(mined) > 30*24*time.Hour {
		return nil, fmt.Errorf("its newest block is from %s and this host's time is %s; "+
			"check this host's clock, and that the node is in sync", mined.Format(time.RFC3339), utc(j.now()))
	}
	pinned := slices.DeleteFunc(public.Trust.Contracts, func(c format.Contract) bool { return c.ChainID != node.ChainID })
	switch {
	case s.address != format.Address{}:
		return node.Open(ctx, s.address, evm.Latest)
	case len(pinned) == 1:
		return node.Open(ctx, pinned[0].Address, evm.Latest)
	case len(pinned) > 1:
		return nil, remedy.NameContract.For(fmt.Errorf("the trust file has several contracts on chain %d", node.ChainID))
	case !s.deploy:
		return nil, remedy.NameOrDeployContract.For(fmt.Errorf("the trust file has no contract on chain %d", node.ChainID))
	}
	contract, err := node.Deploy(ctx, s.account)
	if err != nil {
		return nil, err
	}
	// At once, so that a failure from here on does not cost a second contract.
	return contract, j.pin(ctx, func(p *keyring.Public) { p.PinContract(contract.Contract) })
}

func (s onChain) submit(ctx context.Context, j *job, contract *evm.Contract) (*evm.Anchor, error) {
	ctx, cancel := s.withPatience(ctx)
	defer cancel()
	c := j.checkpoint
	held, err := contract.Newest(ctx, c.Origin)
	if err != nil {
		return nil, err
	}
	var proof []format.Hash
	if held != nil {
		proof, err = proveFrom(ctx, j, contract, held)
		if err != nil {
			return nil, err
		}
		if held.Size == c.Size { // an earlier attempt was mined after all
			return held, nil
		}
	}
	note, err := format.ParseNote(c.Note)
	if err != nil {
		return nil, err
	}
	public, err := j.readKeys()
	if err != nil {
		return nil, err
	}
	return contract.Submit(ctx, s.account, c.Checkpoint, proof, note.StandardLine(public.LogKey()))
}

// proveFrom returns the proof that the job's checkpoint extends what a contract holds.
func proveFrom(ctx context.Context, j *job, contract *evm.Contract, held *evm.Anchor) ([]format.Hash, error) {
	if held.Size <= j.checkpoint.Size {
		root, proof, err := j.prove(ctx, held.Size)
		if err != nil || root == held.Root {
			return proof, err
		}
	}
	return nil, fmt.Errorf("the contract %s holds another history, of %d events, and takes only what extends that: "+
		"the ledger has been restored or rewritten, or someone else has the account's key", contract, held.Size)
}
