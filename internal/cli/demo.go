package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/verifycmd"
	"github.com/deedlog/deedlog/verify"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Record, verify and tamper with a run, in a temporary folder",
		Args:  noArgs,
		RunE: command.Run(func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "deedlog-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			d := &demo{ctx: cmd.Context(), out: cmd.OutOrStdout(), dir: dir}
			for _, scene := range []func() error{d.record, d.export, d.tamper, d.rewrite} {
				if err := scene(); err != nil {
					return err
				}
			}
			fmt.Fprintln(d.out, "\nThe temporary folder is removed. To record your own agents, start with `deedlog init`.")
			return nil
		}),
	}
}

// A demo shows real verdicts, and fails if one is not as it has announced.
type demo struct {
	ctx context.Context
	out io.Writer
	dir string

	trust, checkpoint []byte // what the auditor holds
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d *demo) scene(text string) { fmt.Fprintf(d.out, "\n== %s\n\n", text) }

func demoSteps(program, arguments string) []deedlog.Step {
	content := func(role, text string) map[string][]byte { return map[string][]byte{role: []byte(text)} }
	return []deedlog.Step{
		{Kind: deedlog.Prompt, Content: content("input", "Free some disk space on the staging host.")},
		{Kind: deedlog.LLMCall, Name: "demo-model", Content: content("output", "I will look at the backups.")},
		{Kind: deedlog.ToolCall, Name: "Bash", CallID: "t1", Attrs: map[string]any{"program": program}, Content: content("command", program+" "+arguments)},
		{Kind: deedlog.ToolResult, Name: "Bash", CallID: "t1", Status: "ok", Content: content("output", "")},
	}
}

// with opens one of the demo's ledgers for f.
func (d *demo) with(name string, f func(*deedlog.Ledger) error) error {
	ledger, err := deedlog.Open(d.ctx, d.path(name), deedlog.Options{})
	if err != nil {
		return err
	}
	defer ledger.Close()
	return f(ledger)
}

func (d *demo) recordRun(ledger *deedlog.Ledger, steps []deedlog.Step) error {
	run, _, err := ledger.Record(d.ctx, "default", deedlog.RunOptions{Session: "demo", Source: "demo"}, steps...)
	if err == nil {
		_, err = run.Seal(d.ctx, "closed")
	}
	return err
}

func (d *demo) record() error {
	d.scene("1. An agent deletes the backups. Each step is signed and chained, and the run is sealed.")
	if err := deedlog.Init(d.ctx, d.path("ledger"), "demo"); err != nil {
		return err
	}
	// The last scene starts again from this copy, keys and all.
	if err := os.CopyFS(d.path("rewritten-ledger"), os.DirFS(d.path("ledger"))); err != nil {
		return err
	}
	return d.with("ledger", func(ledger *deedlog.Ledger) error {
		if err := d.recordRun(ledger, demoSteps("rm", "-r /srv/backups")); err != nil {
			return err
		}
		for e, err := range ledger.Events(d.ctx, "default", deedlog.EventFilter{}) {
			if err != nil {
				return err
			}
			fmt.Fprintf(d.out, "   event %d  %-16s %x…\n", e.Seq, e.Action, e.Hash[:8])
		}
		fmt.Fprintln(d.out, "\n   The prompt and the command are not stored, only salted hashes of them.")
		return nil
	})
}

func (d *demo) export() error {
	d.scene("2. The auditor gets the public keys and a checkpoint, and checks an export offline.")
	err := d.with("ledger", func(ledger *deedlog.Ledger) (err error) {
		if d.trust, err = ledger.Trust(d.ctx); err != nil {
			return err
		}
		if d.checkpoint, err = ledger.Checkpoint(d.ctx, "default", deedlog.CheckpointOptions{}); err != nil {
			return err
		}
		_, err = ledger.Export(d.ctx, d.path("evidence"), deedlog.ExportOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return d.verify("evidence", verify.Verified, 4, d.checkpoint)
}

func (d *demo) tamper() error {
	d.scene(`3. Someone edits the export, so that the agent seems to have run "ls" and not "rm".`)
	file := d.path("evidence/default/seg-000000000001-000000000007.jsonl")
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, bytes.Replace(text, []byte(`"program":"rm"`), []byte(`"program":"ls"`), 1), 0o600); err != nil {
		return err
	}
	return d.verify("evidence", verify.Failed, 2)
}

func (d *demo) rewrite() error {
	d.scene("4. The operator, who holds every key, signs a new history. By itself it passes.")
	err := d.with("rewritten-ledger", func(ledger *deedlog.Ledger) error {
		if err := d.recordRun(ledger, demoSteps("ls", "/srv/backups")); err != nil {
			return err
		}
		_, err := ledger.Export(d.ctx, d.path("rewritten"), deedlog.ExportOptions{})
		return err
	})
	if err != nil {
		return err
	}
	if err := d.verify("rewritten", verify.Verified, 1); err != nil {
		return err
	}
	d.scene("5. Against the checkpoint that the auditor kept, it does not.")
	if err := d.verify("rewritten", verify.Failed, 2, d.checkpoint); err != nil {
		return err
	}
	fmt.Fprintln(d.out, `
deedlog is tamper-evident up to the last checkpoint held elsewhere. It cannot catch an action
that was never submitted, a false event, or the loss or rewrite of what came after that checkpoint.`)
	return nil
}

// verify prints the first sections of a report.
func (d *demo) verify(name string, want verify.Verdict, sections int, checkpoints ...[]byte) error {
	report, err := verify.Path(d.ctx, d.path(name), verify.Options{Trust: d.trust, Checkpoints: checkpoints})
	if err != nil {
		return err
	}
	all := strings.Split(verifycmd.Text(report), "\n\n")
	for line := range strings.SplitSeq(strings.Join(all[:min(sections, len(all))], "\n\n"), "\n") {
		fmt.Fprintln(d.out, strings.TrimRight("   "+line, " "))
	}
	if report.Verdict != want {
		return fmt.Errorf("the verdict is %q and should be %q; this is a bug in deedlog", report.Verdict, want)
	}
	return nil
}
