package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server"
	"github.com/deedlog/deedlog/internal/server/signin"
	"github.com/deedlog/deedlog/internal/sys/heapfloor"
	"github.com/deedlog/deedlog/internal/sys/hint"
)

type serveFlags struct {
	server.Config
	listening             listenFlags
	anchors               anchorFlags
	gateways              gatewayFlags
	forwarding            forwardFlags
	memory, level         string
	publicURL, signInFile string
	ownerDB               string
	onlyCheck             bool
}

func (g *globals) serveCommand() *cobra.Command {
	f := serveFlags{Config: server.Defaults()}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the ledger over HTTP, to hooks, programs, OpenTelemetry and browsers",
		Long: `Serve the ledger over HTTP, so that other hosts hold a token and no key. It prints its
URL, and logs to stderr as JSON. Any number of servers can share one PostgreSQL.

--config names a TOML file with the settings. Each key is the name of a flag, and the table
[sign-in] may have what the sign-in file has. A flag outranks the file.

The console is at /. People sign in to it with a token, or through the provider that --sign-in
names. It shows content to investigators if this account has a key of the vault, or
--identity names one.

With --gateway it relays a model's API at /gateway/NAME, and records each call that the model
asks for. That is a second witness, which shows the calls that hooks have missed.

With --forward-otlp, --forward-splunk or --forward-webhook it sends calls and findings to a SIEM,
as OCSF events with no content. With --alert-slack it posts grave findings to a channel.

It also signs checkpoints, has the ledger's witnesses cosign each, seals the runs that have
gone idle, applies each tenant's retention policy, and anchors with the other services that
are named. It deploys no contract.`,
		Example: `  deedlog serve
  deedlog serve --config /etc/deedlog/serve.toml --check
  deedlog serve --listen :4318 --tls-cert cert.pem --tls-key key.pem --db postgres://deedlog@db/deedlog
  deedlog serve --url https://deedlog.example.com --sign-in sign-in.toml
  deedlog serve --gateway anthropic=https://api.anthropic.com --gateway-key anthropic=anthropic.key`,
		Args: noArgs,
		RunE: g.run(func(c *call) error {
			if f.onlyCheck {
				return checkServer(c, f)
			}
			return c.opened(func(c *call) error {
				if err := f.finish(c); err != nil {
					return usage(c.config.locate(err))
				}
				return runServer(c, f)
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.onlyCheck, "check", false, "check the settings and the files that they name, and exit; the ledger is not opened")
	f.listening.add(cmd, "127.0.0.1:4318")
	flags.Var(nonEmpty(&f.publicURL), "url", "the `URL` at which people reach the server, such as https://deedlog.example.com")
	flags.Var(nonEmpty(&f.signInFile), "sign-in", "the TOML `FILE` with the OpenID Connect provider, the roles and the CI repositories")
	g.vaultFlags.addIdentity(cmd)
	f.gateways.add(cmd)
	f.forwarding.add(cmd)
	f.anchors.add(cmd)
	flags.DurationVar(&f.AnchorInterval, "anchor-every", f.AnchorInterval,
		"anchor a tenant with new events at the authority or the chain after this `TIME`")
	flags.Var(nonEmpty(&f.ownerDB), "owner-db", "the `URL` of PostgreSQL as the tables' owner, used only to apply retention policies")
	flags.Var(nonEmpty(&f.Publish), "publish", "keep the tiles of every tenant in this `PLACE`: a folder, or s3://BUCKET/PREFIX")
	flags.DurationVar(&f.CheckpointInterval, "checkpoint-every", f.CheckpointInterval,
		"sign a checkpoint of a tenant with new events after this `TIME`")
	flags.DurationVar(&f.Grace, "grace", f.Grace, "seal a trace whose root has come after this `TIME` with no span")
	flags.DurationVar(&f.TraceIdle, "trace-idle", f.TraceIdle, "seal any other trace after this `TIME` with no span")
	flags.DurationVar(&f.Idle, "idle", f.Idle, "seal a run of hooks, MCP, log events or the gateway after this `TIME` with no step")
	flags.DurationVar(&f.Abandoned, "abandoned", f.Abandoned, "seal any other run after this `TIME` with no step")
	flags.IntVar(&f.MaxRequests, "max-requests", f.MaxRequests, "answer 429 while `N` writes, or as many model calls, are under way")
	flags.StringVar(&f.memory, "max-memory", humanize.IBytes(uint64(f.MaxMemory)),
		"answer 429 while the requests under way take this `SIZE`")
	flags.StringVar(&f.level, "log-level", "info", "the least `LEVEL` to log: debug, info (each request), warn or error")
	return cmd
}

func (f *serveFlags) finish(c *call) error {
	var level slog.Level
	memory, err := humanize.ParseBytes(f.memory)
	f.MaxMemory = int64(memory)
	switch {
	case c.tenantNamed:
		return errors.New("a server serves every tenant; a token says which one it is for")
	case err != nil || f.MaxMemory < 1<<20:
		return errors.New("--max-memory must be a size of 1MiB or more, such as 512MiB")
	case level.UnmarshalText([]byte(f.level)) != nil:
		return errors.New("--log-level must be debug, info, warn or error")
	case f.MaxRequests < 1, min(f.CheckpointInterval, f.AnchorInterval, f.Grace, f.TraceIdle, f.Idle, f.Abandoned) <= 0:
		return errors.New("--max-requests and every time must be more than 0")
	}
	f.Log = slog.New(slog.NewJSONHandler(c.cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level, ReplaceAttr: withHints}))
	if err := f.listening.finish(f.Log); err != nil {
		return err
	}
	f.TLS = f.listening.tls
	if f.publicURL != "" {
		f.URL, err = signin.ParseURL(f.publicURL)
		if err != nil {
			return fmt.Errorf("--url cannot be used: %w", err)
		}
	}
	if err := f.finishSignIn(c.config); err != nil {
		return err
	}
	f.Providers, err = f.gateways.providers(f.Log)
	if err != nil {
		return err
	}
	if err := f.finishForwarding(c); err != nil {
		return err
	}
	f.Identities, err = c.identities()
	if err != nil {
		return err
	}
	f.Anchors, err = f.anchors.services(c, true) // the ledger may get its first witness while the server runs
	return err
}

// finishSignIn lets --sign-in outrank the settings file's own table.
func (f *serveFlags) finishSignIn(config configFlag) (err error) {
	switch {
	case f.signInFile != "":
		f.SignIn, err = signin.Open(f.signInFile)
	case config.signInTable != "":
		f.SignIn, err = signin.OpenTable(config.path, config.signInTable)
	}
	if err == nil && f.SignIn != nil && f.lacksURL() {
		return errors.New("--sign-in needs --url, the address to which the provider sends people back")
	}
	return err
}

// lacksURL reports whether other hosts can reach the server, at an address that it does not know.
func (f *serveFlags) lacksURL() bool {
	if f.URL != nil {
		return false
	}
	// An address that cannot be resolved is refused when the server listens.
	address, err := net.ResolveTCPAddr("tcp", f.listening.listen)
	return err == nil && !address.IP.IsLoopback()
}

// checkServer leaves the ledger closed, since opening it may update its tables under a server that runs.
func checkServer(c *call, f serveFlags) error {
	if err := f.finish(c); err != nil {
		return usage(c.config.locate(err))
	}
	if c.db != "" {
		if err := store.CheckPostgresURL(c.db); err != nil {
			return usage(c.config.locate(fmt.Errorf("--db cannot be used: %w", err)))
		}
	}
	err := c.result(map[string]string{"dir": c.dir, "listen": f.listening.listen},
		"The settings can be used. They serve the ledger in %s at %s.", c.dir, f.listening.listen)
	if _, statErr := os.Stat(string(ledger.KeyringIn(c.dir))); errors.Is(statErr, fs.ErrNotExist) {
		c.say("That folder has no ledger yet. Make one with `%s`.", c.suggest("init"))
	}
	return err
}

func runServer(c *call, f serveFlags) error {
	if err := c.ledger.Ping(c.ctx); err != nil {
		return err
	}
	if f.ownerDB != "" {
		owner, err := openAsOwner(c, f.ownerDB)
		if err != nil {
			return usage(fmt.Errorf("--owner-db cannot be used: %w", err))
		}
		defer owner.Close()
		f.Owner = owner
	}
	listener, url, err := f.listening.open(c.ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	isOnLoopback := listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if f.SignIn != nil && f.URL == nil {
		f.URL, _ = signin.ParseURL(url) // which is well formed, and on loopback
	}
	if f.Forward.Console == nil && isOnLoopback {
		f.Forward.Console, _ = signin.ParseURL(url) // which is well formed
	}
	if err := f.Forward.Begin(c.ctx, c.ledger, f.Log); err != nil {
		return err
	}
	if f.TLS == nil && !isOnLoopback {
		f.Log.Warn("tokens and telemetry cross the network in clear; give --tls-cert and --tls-key, unless a proxy in front has TLS")
	}
	if err := doctor.NoteServer(c.dir, url); err != nil {
		f.Log.Warn("doctor will not find this server, because its URL cannot be written to the ledger's folder", "error", err)
	}
	if err := c.result(map[string]string{"url": url}, "%s", url); err != nil {
		return err
	}
	f.Log.Info("listening", "url", url, "ledger", c.ledger.Name())
	heapfloor.Keep(min(64<<20, uint64(f.MaxMemory)/2))
	return server.Serve(c.ctx, listener, c.ledger, f.Config)
}

// withHints words an error in the server's log as a command would.
func withHints(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() != slog.KindAny {
		return attr
	}
	if err, isError := attr.Value.Any().(error); isError {
		return slog.String(attr.Key, hint.Text(err))
	}
	return attr
}
