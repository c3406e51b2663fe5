package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) proveCommand() *cobra.Command {
	var opts record.ProveOptions
	var file evidenceFlags
	var from, to string
	cmd := &cobra.Command{
		Use:   "prove (SEQ | --from A --to B)",
		Short: "Print the proof of one event, or a proof that joins two checkpoints",
		Long: `With SEQ, print an inclusion proof: that one event, under a checkpoint.

With --from and --to, print a consistency proof: the log only grew from A to B.
Each is a checkpoint's file, a capsule, an inclusion proof, or a number of events.
The auditor checks it with both checkpoints, or gives it with --proof to join
evidence to a checkpoint from before or after it.

Evidence that is older than a required key needs such a later checkpoint, which
that key has signed. For an archive, A is its last seq.`,
		Example: `  deedlog prove 41 > event-41.json
  deedlog prove --from june.checkpoint --to july.checkpoint > proof.json

  deedlog checkpoint > now.checkpoint
  deedlog prove --from run-12.json --to now.checkpoint > proof.json
  deedlog-verify run-12.json --trust trust.json --checkpoint now.checkpoint --proof proof.json`,
		Args: command.Args(0, 1, ""),
		RunE: g.withLedger(func(c *call) error {
			hasSeq := len(c.args) == 1
			if hasSeq == c.cmd.Flags().Changed("from") { // both, or neither
				return usage(errors.New("name one event by its seq, or give --from and --to"))
			}
			if hasSeq {
				return proveEvent(c, opts, &file)
			}
			return proveConsistency(c, from, to, &file)
		}),
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&from), "from", "one end: a `FILE`, or a number of events")
	flags.Var(nonEmpty(&to), "to", "the other end: a `FILE`, or a number of events")
	flags.BoolVar(&opts.WithholdMeta, "withhold-meta", false, "leave out the event's details")
	file.addCheckpoint(cmd)
	file.addOut(cmd)
	cmd.MarkFlagsRequiredTogether("from", "to")
	cmd.MarkFlagsMutuallyExclusive("from", "checkpoint")
	cmd.MarkFlagsMutuallyExclusive("from", "withhold-meta")
	return cmd
}

func proveEvent(c *call, opts record.ProveOptions, file *evidenceFlags) error {
	seq, err := parseID(c.args[0], "an event's seq; `deedlog events` lists them")
	if err != nil {
		return err
	}
	return file.prove(c, "proof", func(checkpoint []byte, progress func(done, total int64)) (record.Evidence, error) {
		opts.Checkpoint, opts.Progress = checkpoint, progress
		return c.to.ProveEvent(c.ctx, seq, opts)
	})
}

func proveConsistency(c *call, from, to string, file *evidenceFlags) error {
	var sizes []uint64
	var notes [][]byte
	var held []string // as the auditor would name them
	evidence := ""
	for _, name := range []string{from, to} {
		if size, err := strconv.ParseUint(name, 10, 64); err == nil {
			sizes = append(sizes, size)
			held = append(held, "CHECKPOINT")
			continue
		}
		note, inEvidence, err := readCheckpoint(name)
		if err != nil {
			return err
		}
		sizes = append(sizes, note.Size)
		notes = append(notes, []byte(note.Text))
		if inEvidence {
			evidence = shellQuote(name)
		} else {
			held = append(held, shellQuote(name))
		}
		if !c.tenantNamed && c.ledger != nil {
			if err := c.useTenant(note.Tenant()); err != nil {
				return err
			}
		}
	}
	ev, err := c.to.ProveConsistency(c.ctx, min(sizes[0], sizes[1]), max(sizes[0], sizes[1]), notes...)
	if err != nil {
		return err
	}
	if err := file.emit(c, "proof", ev, 0o666); err != nil {
		return err
	}
	switch {
	case len(held) == 1:
		c.say("Next: deedlog-verify %s --trust trust.json --checkpoint %s --proof %s", evidence, held[0], file.path())
	case len(held) == 2 && len(notes) == 2:
		file.suggestVerify(c, held...)
	default:
		c.say("Next: deedlog-verify EVIDENCE --trust trust.json --checkpoint CHECKPOINT --proof %s", file.path())
	}
	return nil
}

// maxCapsule bounds a capsule that is read only for its checkpoint.
const maxCapsule = 1 << 30

// readCheckpoint reads a checkpoint's file, or the cover of a capsule or an
// inclusion proof.
func readCheckpoint(path string) (note *format.Note, inEvidence bool, err error) {
	file, err := command.ReadFile("checkpoint or capsule", path, maxCapsule)
	if err != nil {
		return nil, false, usage(fmt.Errorf("%w. For an archive, give its last seq", err))
	}
	text := usertext.Note(file)
	inEvidence = strings.HasPrefix(text, "{")
	if inEvidence {
		var evidence struct {
			Log struct {
				Checkpoint string `json:"checkpoint"`
			} `json:"log"`
		}
		err = format.DecodeMeta(usertext.Decode(file), &evidence)
		text = evidence.Log.Checkpoint
	}
	if err == nil {
		note, err = format.ParseNote(text)
	}
	if err != nil {
		return nil, false, usage(fmt.Errorf("%s is no checkpoint, capsule or inclusion proof: %w\n"+
			"For an archive, give its last seq", path, err))
	}
	return note, inEvidence, nil
}
