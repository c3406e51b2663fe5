package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/audit/monitor"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

type monitorFlags struct {
	trust, state, tiles string
	every, patience     time.Duration
	once                bool
}

func (g *globals) monitorCommand() *cobra.Command {
	var f monitorFlags
	cmd := &cobra.Command{
		Use:   "monitor (--server URL | --tiles PLACE) --trust FILE --state FILE",
		Short: "Follow a ledger's checkpoints, and stop at a fork",
		Long: `Follow one tenant's checkpoints, on a server or in what ` + "`deedlog publish`" + ` wrote. It keeps
the newest in a file, for --checkpoint, once that is proven to extend the one before.

Exit codes: 0 stopped, or with --once all is well; 1 a fork, or a false checkpoint;
2 wrong usage; 3 the log cannot be read, or is not signed as the trust file asks.`,
		Example: `  deedlog monitor --server https://ledger.example.com --trust trust.json --state latest.checkpoint
  deedlog monitor --tiles https://logs.example.com/default --trust trust.json --state published.checkpoint --once`,
		Args: noArgs,
		RunE: g.run(f.run),
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&f.trust), "trust", "the trust `FILE`")
	flags.Var(nonEmpty(&f.state), "state", "the `FILE` that keeps the newest checkpoint")
	flags.Var(nonEmpty(&f.tiles), "tiles", "the tenant's published log, at this `PLACE`: a URL, a folder or s3://BUCKET/PREFIX")
	flags.DurationVar(&f.every, "every", time.Minute, "look again after this `TIME`")
	flags.DurationVar(&f.patience, "give-up-after", time.Hour, "exit once the log has not been readable for this `TIME`")
	flags.BoolVar(&f.once, "once", false, "look once, and exit")
	required(cmd, "trust", "state")
	return cmd
}

func (f *monitorFlags) source(c *call) (source monitor.Source, done func(), err error) {
	switch {
	case min(f.every, f.patience) <= 0:
		return nil, nil, errors.New("--every and --give-up-after must be more than 0")
	case f.tiles == "" && c.server == "", f.tiles != "" && c.cmd.Flags().Changed("server"):
		return nil, nil, errors.New("give either --server or --tiles")
	case f.tiles == "":
		err = c.connect()
		return monitor.Server{Client: c.client}, func() {}, err
	case strings.HasPrefix(f.tiles, "http://"), strings.HasPrefix(f.tiles, "https://"):
		service, err := outbound.New(f.tiles, 0)
		return monitor.Tiles{Getter: tiles.Web{Service: service}}, func() {}, err
	}
	store, err := tiles.Open(c.ctx, f.tiles, "")
	if err != nil {
		return nil, nil, err
	}
	return monitor.Tiles{Getter: store}, store.Close, nil
}

func (f *monitorFlags) run(c *call) error {
	_, trust, err := readTrust(f.trust)
	if err != nil {
		return err
	}
	source, done, err := f.source(c)
	if err != nil {
		return usage(err)
	}
	defer done()
	lock := flock.New(f.state + ".lock")
	isFree, err := lock.TryLock()
	if err != nil {
		return usage(fmt.Errorf("--state cannot be used: %w", err))
	}
	if !isFree {
		return usage(fmt.Errorf("another monitor is using %s", f.state))
	}
	defer lock.Close()
	m := &monitor.Monitor{Config: sequence.Config{Trust: trust}, Source: source, State: f.state}
	if c.tenantNamed {
		m.Tenant = c.tenant
	}
	if !f.once {
		return f.follow(c, m)
	}
	kept, advanced, err := m.Step(c.ctx)
	if err != nil {
		return exitOfMonitor(err)
	}
	return reportKept(c, kept, advanced)
}

// follow looks at the log until it is told to stop, or cannot go on.
func (f *monitorFlags) follow(c *call, m *monitor.Monitor) error {
	answered := time.Now()
	for {
		kept, advanced, err := m.Step(c.ctx)
		switch {
		case c.ctx.Err() != nil && !isAlarm(err):
			return nil
		case errors.Is(err, monitor.ErrAway) && time.Since(answered) < f.patience:
			c.say("Warning: %v", err)
		case err != nil:
			return exitOfMonitor(err)
		default:
			answered = time.Now()
		}
		if advanced {
			if err := reportKept(c, kept, advanced); err != nil {
				return err
			}
		}
		if !wait.For(c.ctx, f.every) {
			return nil
		}
	}
}

// isAlarm reports whether the log is shown to be false, which no stop may hide.
func isAlarm(err error) bool {
	return errors.Is(err, monitor.ErrFork) || errors.Is(err, monitor.ErrFalse)
}

func exitOfMonitor(err error) error {
	switch {
	case isAlarm(err):
		return err
	case errors.Is(err, monitor.ErrAway), errors.Is(err, monitor.ErrDenied), errors.Is(err, monitor.ErrUntrusted):
		return command.Exit(command.NotEstablished, err)
	}
	return usage(err)
}

func reportKept(c *call, kept *format.Note, advanced bool) error {
	return c.result(map[string]any{"origin": kept.Origin, "size": kept.Size, "root": kept.Root, "advanced": advanced},
		"%s has %s, and no fork was seen.", kept.Origin, usertext.Count(kept.Size, "event", "events"))
}
