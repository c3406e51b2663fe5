package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// A Chain is an EVM chain, on which one contract holds the checkpoints of all tenants.
// An auditor reads them from a node of their own.
type Chain struct {
	URL string // of a node's JSON-RPC
	// Key is the private key, in hex, of the account that pays and that owns the contract.
	Key []byte
	// Contract is the contract's address; by default that in the trust file. Where that
	// has none on this chain, Deploy allows one to be made.
	Contract string
	Deploy   bool
	// MaxFee is the most that one transaction may cost, in the chain's coin; by default 0.05.
	MaxFee float64
}

func (Chain) Type() string { return format.AnchorEVM }

func (c Chain) Check() error {
	_, err := c.open(0)
	return err
}

func (c Chain) open(timeout time.Duration) (service, error) {
	s := onChain{deploy: c.Deploy, patience: 10 * cmp.Or(timeout, outbound.Timeout)}
	var urlErr, keyErr, err error
	s.at, urlErr = outbound.New(c.URL, timeout)
	s.account, keyErr = evm.ParseAccount(c.Key)
	if c.Contract != "" {
		s.address, err = evm.ParseAddress(c.Contract)
	}
	if !(c.MaxFee >= 0) { // which NaN is not
		err = errors.New("the limit on its fee must be more than 0")
	}
	if err := cmp.Or(urlErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("the chain cannot be used: %w", err)
	}
	s.account.MaxFee = cmp.Or(c.MaxFee, 0.05)
	return s, nil
}

type onChain struct {
	at       outbound.Service
	account  *evm.Account
	address  format.Address // or zero
	deploy   bool
	patience time.Duration
}

func (s onChain) settled(public *keyring.Public, last *anchor) bool {
	var evidence format.EVMEvidence
	return format.DecodeMeta(last.meta.Evidence, &evidence) == nil && public.Trust.Pins(evidence.Contract) && cmp.Or(s.address, evidence.Address) == evidence.Address
}

func (s onChain) attest(ctx context.Context, job *anchoring) (attested, error) {
	var held *evm.Anchor
	contract, err := s.contract(ctx, job)
	if err == nil {
		held, err = s.submit(ctx, job, contract)
	}
	if err != nil {
		return attested{}, fmt.Errorf("no anchor is recorded with the node at %s: %w", s.at.Host(), err)
	}
	return attested{
		note: job.checkpoint.note, evidence: format.EVMEvidence{Contract: contract.Contract, Block: held.Block},
		by: fmt.Sprintf("the contract %s, in block %d", contract, held.Block),
	}, job.pin(ctx, func(p *keyring.Public) { p.PinContract(contract.Contract) })
}

func (s onChain) contract(ctx context.Context, job *anchoring) (*evm.Contract, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.patience, fmt.Errorf("it took over %v", s.patience))
	defer cancel()
	node, err := evm.Dial(ctx, s.at)
	public, keysErr := job.keys.Read()
	if err := cmp.Or(err, keysErr); err != nil {
		return nil, err
	}
	// Blocks come too unevenly to show a smaller error.
	if mined, err := node.Time(ctx); err != nil {
		return nil, err
	} else if job.now().Sub(mined) > 30*24*time.Hour {
		return nil, fmt.Errorf("its newest block is from %s and this host's time is %s; check this host's clock, and that the node is in sync",
			mined.Format(time.RFC3339), job.now().UTC().Format(time.RFC3339))
	}
	pinned := slices.DeleteFunc(public.Trust.Contracts, func(c format.Contract) bool { return c.ChainID != node.ChainID })
	switch {
	case s.address != format.Address{}:
		return node.Open(ctx, s.address, evm.Latest)
	case len(pinned) == 1:
		return node.Open(ctx, pinned[0].Address, evm.Latest)
	case len(pinned) > 1:
		return nil, fmt.Errorf("the trust file has several contracts on chain %d; name one with --evm-contract", node.ChainID)
	case !s.deploy:
		return nil, fmt.Errorf("the trust file has no contract on chain %d; name one with --evm-contract, or deploy one with `deedlog anchor`", node.ChainID)
	}
	contract, err := node.Deploy(ctx, s.account)
	if err != nil {
		return nil, err
	}
	// At once, so that a failure from here on does not cost a second contract.
	return contract, job.pin(ctx, func(p *keyring.Public) { p.PinContract(contract.Contract) })
}

func (s onChain) submit(ctx context.Context, job *anchoring, contract *evm.Contract) (*evm.Anchor, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.patience, fmt.Errorf("it took over %v", s.patience))
	defer cancel()
	c := job.checkpoint
	newest, err := contract.Newest(ctx, c.Origin)
	if err != nil {
		return nil, err
	}
	var root format.Hash
	var proof []format.Hash
	if newest != nil && newest.Size <= c.Size {
		if root, proof, err = job.prove(ctx, newest.Size); err != nil {
			return nil, err
		}
	}
	switch {
	case newest == nil:
	case newest.Size > c.Size || newest.Root != root:
		return nil, fmt.Errorf("the contract %s holds another history, of %d events, and takes only what extends that: "+
			"the ledger has been restored or rewritten, or someone else has the account's key", contract, newest.Size)
	case newest.Size == c.Size: // an earlier attempt was mined after all
		return newest, nil
	}
	note, noteErr := format.ParseNote(c.note)
	public, err := job.keys.Read()
	if err := cmp.Or(noteErr, err); err != nil {
		return nil, err
	}
	return contract.Submit(ctx, s.account, c.Checkpoint, proof, note.StandardLine(public.LogKey()))
}
