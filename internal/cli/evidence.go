package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/record"
)

// evidenceFlags holds the flags of the commands that make one file of evidence.
type evidenceFlags struct{ out, checkpoint string }

func (e *evidenceFlags) addOut(cmd *cobra.Command) {
	cmd.Flags().VarP(nonEmpty(&e.out), "out", "o", "write to this new `FILE`, and not to standard output")
}

func (e *evidenceFlags) addCheckpoint(cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty(&e.checkpoint), "checkpoint", "prove it under this checkpoint `FILE`, which the auditor holds")
}

// A proving makes evidence under a checkpoint, which is nil for the newest.
type proving func(checkpoint []byte, progress func(done, total int64)) (record.Evidence, error)

// prove has the ledger put something under a checkpoint, the auditor's if they
// gave one, and hands that over.
func (e *evidenceFlags) prove(c *call, what string, work proving) (err error) {
	var checkpoint []byte
	if e.checkpoint != "" {
		checkpoint, err = command.ReadFile("checkpoint", e.checkpoint, command.Small)
		if err != nil {
			return err
		}
	}
	bar := command.NewBar(c.cmd, "Verifying new events")
	ev, err := work(checkpoint, bar.Set)
	bar.Close()
	if err != nil {
		return err
	}
	if err := e.emit(c, what, ev, 0o666); err != nil {
		return err
	}
	e.suggestVerify(c)
	return nil
}

// emit hands over evidence of the kind what.
func (e *evidenceFlags) emit(c *call, what string, ev record.Evidence, perm fs.FileMode) error {
	c.warn(ev.Warnings)
	if e.out == "" {
		_, err := c.cmd.OutOrStdout().Write(ev.File)
		return err
	}
	if err := writeNew(e.out, ev.File, perm); err != nil {
		return err
	}
	return c.result(map[string]any{"path": e.out, "warnings": ev.Warnings}, "Wrote the %s to %s.", what, e.out)
}

// path names the output in a suggested command.
func (e *evidenceFlags) path() string {
	if e.out == "" {
		return "FILE"
	}
	return shellQuote(e.out)
}

func (e *evidenceFlags) suggestVerify(c *call, checkpoints ...string) {
	next := "deedlog-verify " + e.path() + " --trust trust.json"
	if e.checkpoint != "" {
		checkpoints = append(checkpoints, shellQuote(e.checkpoint))
	}
	for _, file := range checkpoints {
		next += " --checkpoint " + file
	}
	c.say("Next: %s", next)
}

// writeNew overwrites nothing, and leaves no part of a file behind.
func writeNew(path string, data []byte, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if errors.Is(err, fs.ErrExist) {
		return errExists(path)
	}
	if err != nil {
		return err
	}
	if err := durable.Fill(f, data, nil); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
