package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAHookBuildsOnlyItsOwnCommands(t *testing.T) {
	for _, line := range []string{"hook", "hook claude", "hook install"} {
		args := strings.Fields(line)
		usageIn := func(root *cobra.Command) string {
			cmd, _, err := root.Find(args)
			OK(t, err)
			return cmd.UsageString()
		}
		root := new(globals).rootFor(args)
		Equal(t, len(root.Commands()), 1, "the commands built for "+line)
		Equal(t, usageIn(root), usageIn(new(globals).root()), "the usage of "+line)
	}
}
