package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

func (g *globals) fetchCommand() *cobra.Command {
	var span format.Span
	cmd := &cobra.Command{
		Use:   "fetch s3://BUCKET/PREFIX PATH",
		Short: "Copy an archive out of a bucket, to verify it",
		Long: `Copy what ` + "`deedlog export`" + ` put in a bucket to a new folder or .zip file: every tenant,
unless --tenant names one. It needs no ledger. It reads each file as it was first written,
and says if someone has tried to delete or replace one.`,
		Example: "  deedlog fetch s3://audit/deedlog evidence\n  deedlog-verify evidence --trust trust.json",
		Args:    command.Args(2, 2, "the bucket, and then the folder or .zip file to write"),
		RunE: g.run(func(c *call) error {
			bucket, err := cloud.OpenBucket(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			defer bucket.Close()
			var tenant string
			if c.tenantNamed {
				tenant = c.tenant
			}
			bar := command.NewBar(c.cmd, "Fetching")
			wanted := format.Span{From: span.From, To: cmp.Or(span.To, format.MaxSeq)}
			f, err := archive.Fetch(c.ctx, bucket, tenant, wanted, c.args[1], bar.Set)
			bar.Close()
			c.warn(f.Meddled)
			c.warn(f.Warnings)
			if err != nil {
				return err
			}
			if len(f.Meddled) > 0 {
				c.say("The first versions were fetched. Ask the operator where the rest came from.")
			}
			if f.LockedUntil.After(time.Now()) {
				c.say("The first lock ends on %s UTC.", f.LockedUntil.UTC().Format(time.DateTime))
			}
			err = c.result(f, "Fetched %s of tenant %s to %s.",
				usertext.Count(f.Segments, "segment", "segments"), strings.Join(f.Tenants, ", "), c.args[1])
			c.say("Next: deedlog-verify %s --trust trust.json", shellQuote(c.args[1]))
			return err
		}),
	}
	cmd.Flags().Uint64Var(&span.From, "from-seq", 0, "start with the segment that has this `SEQ`")
	cmd.Flags().Uint64Var(&span.To, "to-seq", 0, "end with the segment that has this `SEQ`")
	return cmd
}
