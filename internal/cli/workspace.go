package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/workspace"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) workspaceCommand() *cobra.Command {
	var recursive bool
	deletePath := func(c *call, w *workspace.Workspace) (record.Receipt, error) {
		if recursive {
			return w.DeleteAll(c.ctx, c.args[0])
		}
		return w.Delete(c.ctx, c.args[0])
	}
	remove := g.fileCommand("delete PATH", "Delete a file, a link or an empty folder", 1, deletePath)
	remove.Flags().BoolVarP(&recursive, "recursive", "r", false, "also a folder with all that is in it")
	return parent("workspace", "Change files below a folder, each change recorded before it is made",
		g.fileCommand("write PATH", "Write stdin to a file", 1, func(c *call, w *workspace.Workspace) (record.Receipt, error) {
			data, err := io.ReadAll(io.LimitReader(c.cmd.InOrStdin(), source.MaxLine+1))
			if len(data) > source.MaxLine {
				err = errors.New("stdin is over the limit of 256 MiB, so nothing was written")
			}
			if err != nil {
				return record.Receipt{}, err
			}
			return w.Write(c.ctx, c.args[0], data)
		}),
		g.fileCommand("mkdir PATH", "Make a folder, and those above it", 1, func(c *call, w *workspace.Workspace) (record.Receipt, error) {
			return w.Mkdir(c.ctx, c.args[0])
		}),
		g.fileCommand("move FROM TO", "Rename a file or a folder", 2, func(c *call, w *workspace.Workspace) (record.Receipt, error) {
			return w.Move(c.ctx, c.args[0], c.args[1])
		}),
		remove)
}

// A fileChange makes the change that a command's arguments name.
type fileChange func(*call, *workspace.Workspace) (record.Receipt, error)

func (g *globals) fileCommand(use, short string, paths int, change fileChange) *cobra.Command {
	var root string
	var opts record.WorkspaceOptions
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  command.Args(paths, paths, "each path, relative to the root, as in `"+use+"`"),
		RunE: g.withLedger(func(c *call) error {
			opts.User, opts.Host = here.Names()
			w, err := workspace.Open(c.local, root, opts)
			if err != nil {
				return usage(fmt.Errorf("the workspace cannot be opened: %w", err))
			}
			defer w.Close()
			receipt, err := change(c, w)
			if err != nil && receipt.Seq != 0 {
				return fmt.Errorf("%w\nThe attempt is event %d", err, receipt.Seq)
			}
			if err != nil {
				return err
			}
			return c.result(map[string]any{"seq": receipt.Seq, "hash": format.Hash(receipt.Hash)},
				"Done, as recorded in event %d.", receipt.Seq)
		}),
	}
	cmd.Flags().StringVar(&root, "root", ".", "the `FOLDER` that paths are relative to, and cannot leave")
	cmd.Flags().Var(nonEmpty(&opts.Session), "session", "the `SESSION` that this belongs to")
	actorFlags(cmd, &opts.Actor, &opts.ActorKind)
	return cmd
}
