package deedlog

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
)

// A Service keeps or vouches for checkpoints outside the ledger: a [TSA], [Witnesses]
// or a [Chain].
type Service interface {
	// Type returns the type of its anchors: "rfc3161", "witness" or "evm".
	Type() string
	// Check refuses a service that is described wrongly. It makes no request.
	Check() error
	engine() anchoring.Service
}

// A TSA is an RFC 3161 time-stamping authority. Its tokens let the verifier prove when
// events existed.
type TSA struct {
	URL string
	// Root is its root certificate, in PEM. A token under any other is refused. Of
	// several, the trust file gets the one that the token is under.
	Root []byte
}

func (s TSA) Type() string              { return s.engine().Type() }
func (s TSA) Check() error              { return anchoring.Check(s.engine()) }
func (s TSA) engine() anchoring.Service { return anchoring.TSA(s) }

// Witnesses are C2SP witnesses, which cosign a checkpoint only if it extends the last
// that they saw. The zero value is those that the trust file has.
//
// Once it has any, evidence verifies only with their quorum, so an export, a capsule or a
// proof asks them for a cosignature if it has none that serves.
type Witnesses struct {
	// Add lists more. Each that is new, or has a new URL, must cosign before any is added.
	Add []Witness
	// Quorum, if positive, is how many must cosign from now on. Otherwise a new witness
	// raises the quorum to a majority.
	Quorum int
}

// A Witness is one of [Witnesses].
type Witness struct {
	URL string // to which /add-checkpoint is added
	Key string // its verifier key
}

func (s Witnesses) Type() string { return s.engine().Type() }
func (s Witnesses) Check() error { return anchoring.Check(s.engine()) }

func (s Witnesses) engine() anchoring.Service {
	w := anchoring.Witnesses{Quorum: s.Quorum}
	for _, add := range s.Add {
		w.Add = append(w.Add, anchoring.Witness(add))
	}
	return w
}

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

func (s Chain) Type() string              { return s.engine().Type() }
func (s Chain) Check() error              { return anchoring.Check(s.engine()) }
func (s Chain) engine() anchoring.Service { return anchoring.Chain(s) }

// Anchor has a service vouch for a checkpoint of all of a tenant's events, and records
// that as an event. The first success adds the service to the trust file. If the service
// fails, or its answer does not verify, no anchor is recorded. Writers go on meanwhile.
//
// It returns nil only where [AnchorOptions.Every] or [AnchorOptions.Signed] finds nothing to do.
func (l *Ledger) Anchor(ctx context.Context, tenant string, to Service, opts AnchorOptions) (*Anchored, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return anchoring.Anchor(ctx, t, to.engine(), opts)
}

// AnchorState returns the state of a tenant's anchors of one type.
func (l *Ledger) AnchorState(ctx context.Context, tenant, kind string) (AnchorState, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return AnchorState{Type: kind}, err
	}
	return anchoring.State(ctx, t, kind)
}

// Pins lists what [Ledger.Anchor] has added to the trust file.
func (l *Ledger) Pins(context.Context) (pins []Pin, err error) { return anchoring.Pins(l.engine) }

// Unpin removes the [Pin] of this name. Under the new trust file its anchors prove
// nothing, and the quorum is at most the witnesses that are left.
func (l *Ledger) Unpin(ctx context.Context, name string) error {
	return anchoring.Unpin(ctx, l.engine, name)
}

// Publish writes a tenant's log tree as C2SP tiles, below the tenant's name in a folder or
// in s3://BUCKET/PREFIX. They hold the events' hashes, and nothing else. It adds what is
// new, rewrites no tile, and replaces the checkpoint last, so readers always find a whole
// log. It refuses a place that holds another history.
func (l *Ledger) Publish(ctx context.Context, tenant, where string, opts PublishOptions) (Published, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Published{Tenant: tenant}, err
	}
	return export.Publish(ctx, t, where, opts)
}

// LogKey returns the C2SP verifier key of a tenant's log, which witnesses and other
// stock tools take. It changes only when the Ed25519 checkpoint key is replaced.
func (l *Ledger) LogKey(_ context.Context, tenant string) (string, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return "", err
	}
	return t.Log().VerifierKey()
}
