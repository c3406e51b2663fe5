package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/record"
)

const rulesVariable = "DEEDLOG_RULES"

// A rulesFlag names a file with a team's own rules.
type rulesFlag struct{ path string }

func (f *rulesFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty(&f.path), "rules", "also apply the team's own rules in this `FILE` (default $DEEDLOG_RULES)")
}

// start returns nil if no file is named. The engine ends with the command.
func (f rulesFlag) start(c *call) (*rules.Engine, error) {
	path := cmp.Or(f.path, os.Getenv(rulesVariable))
	if path == "" {
		return nil, nil
	}
	file, err := command.ReadFile("rules file", path, rules.MaxFile)
	if err != nil {
		return nil, err
	}
	engine, err := rules.Start(c.ctx, file)
	if errors.Is(err, record.ErrInvalid) {
		return nil, usage(fmt.Errorf("the rules in %s cannot be used: %w", path, err))
	}
	if err != nil {
		return nil, err
	}
	c.undo = append(c.undo, engine.Close)
	return engine, nil
}
