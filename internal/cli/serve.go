package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/server"
)

type serveFlags struct {
	server.Config
	listen, cert, key, memory, level string
}

func (g *globals) serveCommand() *cobra.Command {
	f := serveFlags{Config: server.Defaults()}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the ledger over HTTP, to hooks, programs and OpenTelemetry",
		Long: `Serve the ledger over HTTP, so that other hosts hold a token and no key. It prints its
URL, and logs to stderr as JSON. Any number of servers can share one PostgreSQL.

It also signs checkpoints, and seals the runs that have gone idle.`,
		Example: `  deedlog serve
  deedlog serve --listen :4318 --tls-cert cert.pem --tls-key key.pem --db postgres://deedlog@db/deedlog`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			if err := f.finish(c); err != nil {
				return usage(err)
			}
			return runServer(c, f)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:4318", "the `ADDRESS` to listen on")
	flags.Var(nonEmpty(&f.cert), "tls-cert", "serve HTTPS with the certificate chain in this PEM `FILE`, which is read again each minute")
	flags.Var(nonEmpty(&f.key), "tls-key", "the PEM `FILE` with its private key")
	flags.DurationVar(&f.CheckpointInterval, "checkpoint-every", f.CheckpointInterval, "sign a checkpoint of a tenant with new events after this `TIME`")
	flags.DurationVar(&f.Grace, "grace", f.Grace, "seal a trace whose root has come after this `TIME` with no span")
	flags.DurationVar(&f.TraceIdle, "trace-idle", f.TraceIdle, "seal any other trace after this `TIME` with no span")
	flags.DurationVar(&f.Idle, "idle", f.Idle, "seal a run of hooks, MCP or Claude Code's events after this `TIME` with no step")
	flags.DurationVar(&f.Abandoned, "abandoned", f.Abandoned, "seal any other run after this `TIME` with no step")
	flags.IntVar(&f.MaxRequests, "max-requests", f.MaxRequests, "answer 429 while `N` writes are under way")
	flags.StringVar(&f.memory, "max-memory", humanize.IBytes(uint64(f.MaxMemory)), "answer 429 while the requests under way take this `SIZE`")
	flags.StringVar(&f.level, "log-level", "info", "the least `LEVEL` to log: debug, info (each request), warn or error")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (f *serveFlags) finish(c *call) error {
	var level slog.Level
	memory, err := humanize.ParseBytes(f.memory)
	switch f.MaxMemory = int64(memory); {
	case c.tenantNamed:
		return errors.New("a server serves every tenant; a token says which one it is for")
	case f.listen == "":
		return errors.New("--listen is empty; to listen on every address, write :4318")
	case err != nil || f.MaxMemory < 1<<20:
		return errors.New("--max-memory must be a size of 1MiB or more, such as 512MiB")
	case level.UnmarshalText([]byte(f.level)) != nil:
		return errors.New("--log-level must be debug, info, warn or error")
	case f.MaxRequests < 1, min(f.CheckpointInterval, f.Grace, f.TraceIdle, f.Idle, f.Abandoned) <= 0:
		return errors.New("--max-requests and every time must be more than 0")
	}
	f.Log = slog.New(slog.NewJSONHandler(c.cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	if f.cert == "" {
		return nil
	}
	f.TLS, err = renewing(f.cert, f.key, f.Log)
	return err
}

// renewing serves a certificate that may be replaced while the server runs.
func renewing(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key cannot be used: %w", err)
	}
	var mu sync.Mutex
	current, readAt := &first, time.Now()
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > time.Minute {
			if next, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				current = &next
			} else {
				log.Warn("the certificate cannot be read again, so the last one is served", "error", err)
			}
			readAt = time.Now()
		}
		return current, nil
	}}, nil
}

func runServer(c *call, f serveFlags) error {
	if err := c.ledger.Ping(c.ctx); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(c.ctx, "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w\nChoose another address with --listen", err)
	}
	defer listener.Close()
	url := "https://" + listener.Addr().String()
	if f.TLS == nil {
		if url = "http://" + listener.Addr().String(); !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			f.Log.Warn("tokens and telemetry cross the network in clear; give --tls-cert and --tls-key, unless a proxy in front has TLS")
		}
	}
	if err := c.result(map[string]string{"url": url}, "%s", url); err != nil {
		return err
	}
	f.Log.Info("listening", "url", url, "ledger", c.ledger.Name())
	return server.Serve(c.ctx, listener, c.ledger, f.Config)
}
