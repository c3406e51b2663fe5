package anchoring

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A Checked is a recorded checkpoint or anchor of the stored log tree, with what the ledger's trust file makes of it.
type Checked struct {
	ledger.Checkpoint
	// Type is the anchor's, and empty for a checkpoint.
	Type       string
	Signatures sequence.Signatures
	Attested   sequence.Attestation
}

// Latest looks at the n newest checkpoints, and the n newest anchors of each type. It returns the checkpoints first,
// and of each type the newest first. It leaves out what does not verify, which a check of the ledger reports.
func Latest(ctx context.Context, log ledger.Log, n int) (latest []Checked, err error) {
	rows, err := log.Ledger.Store.LatestCheckpoints(ctx, log.Tenant, n)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{format.AnchorWitness, format.AnchorTimestamp, format.AnchorEVM} {
		anchors, err := log.Ledger.Store.LatestAnchors(ctx, log.Tenant, kind, n)
		if err != nil {
			return nil, err
		}
		rows = append(rows, anchors...)
	}
	public, err := log.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	config := sequence.Config{Tenant: log.Tenant, Trust: &public.Trust}
	for _, row := range rows {
		recorded, err := read(row)
		if err != nil {
			continue
		}
		tree, err := log.Tree(ctx).Frontier(recorded.Size)
		if err != nil {
			return nil, err
		}
		checked, isSound := recorded.check(config)
		if isSound && tree.Root() == recorded.Root {
			latest = append(latest, checked)
		}
	}
	return latest, nil
}

func (a *Recorded) check(config sequence.Config) (c Checked, isSound bool) {
	c = Checked{Checkpoint: a.Checkpoint, Type: a.Meta.Type}
	var fault sequence.Fault
	c.Signatures, fault = config.CheckNote(a.parsed)
	if fault.Found() || c.Type == "" {
		return c, !fault.Found()
	}
	c.Attested, fault = config.CheckAnchor(a.Meta, c.Signatures)
	return c, !fault.Found()
}
