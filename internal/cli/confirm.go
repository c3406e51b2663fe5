package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/audit/confirm"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

type confirmFlags struct {
	rpc, trust, contract, period string
	step                         uint64
}

func (g *globals) confirmCommand() *cobra.Command {
	var f confirmFlags
	cmd := &cobra.Command{
		Use:   "confirm [EVIDENCE] --rpc URL --trust FILE",
		Short: "Get a checkpoint from a chain, through your own node",
		Long: `Ask a node that you trust what the ledger's contract holds in a final block, and print
its newest checkpoint, for --checkpoint. It needs no ledger.

With evidence, it also confirms the anchor that the evidence names. For a capsule, or an
archive and its --period, it prints that anchor's checkpoint, which needs no proof.

Exit codes: 0 confirmed; 1 the chain contradicts the ledger; 2 wrong usage;
3 not established, as while the block is not final.`,
		Example: `  deedlog confirm --rpc http://localhost:8545 --trust trust.json > chain.checkpoint
  deedlog-verify evidence --trust trust.json --checkpoint chain.checkpoint`,
		Args: command.Args(0, 1, ""),
		RunE: g.run(f.run),
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&f.rpc), "rpc", "the JSON-RPC `URL` of your own node")
	flags.Var(nonEmpty(&f.trust), "trust", "the trust `FILE`, which names the contract")
	flags.Var(nonEmpty(&f.contract), "contract", "the contract's `ADDRESS`, if the trust file has several on the chain")
	flags.Var(periodFlag(&f.period), "period", "the `PERIOD` that the archive is to hold")
	flags.Uint64Var(&f.step, "step", 0, "have the contract itself check the capsule's step with this `INDEX`")
	required(cmd, "rpc", "trust")
	return cmd
}

func (f *confirmFlags) run(c *call) error {
	trustFile, trust, err := readTrust(f.trust)
	if err != nil {
		return err
	}
	service, err := outbound.New(f.rpc, 0)
	if err != nil {
		return usage(fmt.Errorf("the node cannot be used: %w", err))
	}
	var address format.Address
	if f.contract != "" {
		address, err = evm.ParseAddress(f.contract)
		if err != nil {
			return usage(fmt.Errorf("the node cannot be used: %w", err))
		}
	}
	report, err := f.readEvidence(c, trustFile)
	if err != nil {
		return err
	}
	node, err := evm.Dial(c.ctx, service)
	if err != nil {
		return command.Exit(command.NotEstablished, fmt.Errorf("the node at %s cannot be used: %w", service.Host(), err))
	}
	log, err := confirm.Open(c.ctx, node, sequence.Config{Tenant: c.tenant, Trust: trust}, address)
	if err != nil {
		return command.Exit(command.NotEstablished, err)
	}
	anchor, err := f.choose(c, log, report, trustFile)
	if errors.Is(err, confirm.ErrFalse) {
		return err
	}
	if err != nil {
		return command.Exit(command.NotEstablished, err)
	}
	return f.print(c, log, anchor)
}

func (f *confirmFlags) print(c *call, log *confirm.Log, anchor *evm.Anchor) error {
	c.say("Confirmed: the contract %s has held this checkpoint of %s of tenant %s since block %d, of %s UTC. "+
		"It says nothing of later events.",
		log.Contract, usertext.Count(anchor.Size, "event", "events"), c.tenant, anchor.Block, anchor.At.Format(time.DateTime))
	next := "deedlog-verify EVIDENCE --trust " + shellQuote(f.trust) + " --checkpoint FILE"
	if f.period != "" {
		next += " --period " + f.period
	}
	c.say("Next, with that in FILE: %s", next)
	return c.printNote(anchor.Note, map[string]any{
		"chain_id":   log.Contract.ChainID,
		"address":    log.Contract.Address,
		"block":      anchor.Block,
		"block_time": anchor.At,
	})
}

var errStepNeedsCapsule = errors.New("--step is for a capsule")

// readEvidence returns nil if there is none, and takes its tenant if it has only one.
func (f *confirmFlags) readEvidence(c *call, trust []byte) (*verify.Report, error) {
	hasStep := c.cmd.Flags().Changed("step")
	if len(c.args) == 0 {
		if hasStep || f.period != "" {
			return nil, usage(errors.New("--period and --step need the evidence"))
		}
		return nil, nil
	}
	bar := command.NewBar(c.cmd, "Verifying")
	report, err := verify.Path(c.ctx, c.args[0], verify.Options{Trust: trust, Period: f.period, Progress: bar.Set})
	bar.Close()
	switch {
	case err != nil:
		return nil, usage(err)
	case report.Verdict == verify.Failed:
		const text = "the evidence does not verify (%s), so there is nothing to confirm; `deedlog verify` says more"
		return nil, fmt.Errorf(text, report.Findings[0].Reason)
	case hasStep && report.Evidence != verify.Capsule:
		return nil, usage(errStepNeedsCapsule)
	}
	if c.tenantNamed {
		return report, nil
	}
	tenants := slices.Sorted(maps.Keys(report.Ranges))
	if len(tenants) > 1 {
		return nil, usage(fmt.Errorf("the archive has the tenants %s; confirm each, with --tenant", strings.Join(tenants, ", ")))
	}
	if len(tenants) == 1 {
		c.tenant = tenants[0]
	}
	return report, nil
}

func (f *confirmFlags) choose(c *call, log *confirm.Log, report *verify.Report, trust []byte) (*evm.Anchor, error) {
	switch {
	case report == nil:
		return log.Newest(c.ctx)
	case report.Evidence == verify.Archive, report.Evidence == verify.Package:
		return ofArchive(c, log, report, trust)
	}
	claimed, err := log.Claimed(c.ctx, report.Ranges[c.tenant].Unconfirmed)
	if err != nil || !c.cmd.Flags().Changed("step") {
		return claimed, err
	}
	file, err := command.ReadFile("capsule", c.args[0], maxCapsule)
	if err != nil {
		return nil, err
	}
	err = log.Step(c.ctx, usertext.Decode(file), claimed.Size, f.step)
	if errors.Is(err, confirm.ErrNoCapsule) {
		return nil, errStepNeedsCapsule
	}
	if err != nil {
		return nil, err
	}
	c.say("The contract finds step %d in run %d, and the run's seal under its anchor.", f.step, report.Run.ID)
	return claimed, nil
}

func ofArchive(c *call, log *confirm.Log, report *verify.Report, trust []byte) (*evm.Anchor, error) {
	held := report.Ranges[c.tenant]
	newest, newestErr := log.Newest(c.ctx)
	if newestErr == nil {
		if err := confirm.Compare(c.ctx, c.args[0], trust, held, newest); err != nil {
			return nil, err
		}
	}
	claimed, err := log.Claimed(c.ctx, held.Unconfirmed)
	if err != nil {
		return nil, err
	}
	if report.Period != "" || report.Package != nil {
		return claimed, nil
	}
	// With its own last anchor, an archive that was cut off there would pass as complete.
	if newestErr == nil && newest.Size > max(claimed.Size, held.ToSeq) {
		c.say("The archive's anchor, of %d events, is confirmed. The contract has a later one, which follows: "+
			"the archive is older than that, was cut short, or is of another history. The verifier tells which.", claimed.Size)
	}
	return newest, newestErr
}
