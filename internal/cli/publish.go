package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) publishCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "publish PLACE",
		Short: "Publish the log tree as tiles, for anyone to follow",
		Long: `Write the tenant's log tree as C2SP tiles to PLACE/TENANT, where PLACE is a folder or
s3://BUCKET/PREFIX. The tiles hold the events' hashes, and nothing else. Run it again to
add what is new.`,
		Example: "  deedlog publish /var/www/logs",
		Args:    command.Args(1, 1, "the folder or s3://BUCKET/PREFIX to publish to"),
		RunE: g.withLedger(func(c *call) error {
			bar := command.NewBar(c.cmd, "Publishing")
			p, err := export.Publish(c.ctx, c.local, c.args[0], record.PublishOptions{Progress: bar.Set})
			bar.Close()
			if err != nil {
				return err
			}
			c.warn(p.Warnings)
			return c.result(p, "%s/%s has the log of %s, with %s.", strings.TrimRight(c.args[0], "/"), c.tenant,
				usertext.Count(p.Size, "event", "events"), usertext.Count(p.Files, "new file", "new files"))
		}),
	}
}
