package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/deedlog/deedlog/internal/anchor/witness"
)

type witnessFlags struct {
	listenFlags
	state, name  string
	trusts, logs []string
}

func (g *globals) witnessCommand() *cobra.Command {
	var f witnessFlags
	cmd := &cobra.Command{
		Use:   "serve --state FOLDER --trust FILE",
		Short: "Cosign the checkpoints of others' ledgers, and refuse a fork",
		Long: `Run a C2SP witness. It cosigns a checkpoint only if that extends the last one that it
cosigned, so run it where the ledger's operator cannot reach its folder. It needs no
ledger. It prints its URL and its key, which the operator gives to ` + "`deedlog anchor`.",
		Example: "  deedlog witness serve --state witness --name witness.example.com --trust trust.json",
		Args:    noArgs,
		RunE:    g.run(f.run),
	}
	f.add(cmd, "127.0.0.1:7380")
	flags := cmd.Flags()
	flags.Var(nonEmpty(&f.state), "state", "the `FOLDER` for its key, and for the newest checkpoint of each log")
	flags.Var(nonEmpty(&f.name), "name", "its public and permanent `NAME`, which the first start needs")
	flags.StringArrayVar(&f.trusts, "trust", nil, "cosign for every tenant of the ledger with this trust `FILE`; may be repeated")
	flags.StringArrayVar(&f.logs, "log", nil, "cosign for any log with this verifier `KEY`; may be repeated")
	required(cmd, "state")
	cmd.MarkFlagsOneRequired("trust", "log")
	return parent("witness", "Be a witness for others' ledgers", cmd)
}

func (f *witnessFlags) known() (*witness.Logs, error) {
	logs := new(witness.Logs)
	for _, path := range f.trusts {
		_, trust, err := readTrust(path)
		if err != nil {
			return nil, err
		}
		if err := logs.AddLedger(trust); err != nil {
			return nil, err
		}
	}
	for _, key := range f.logs {
		if err := logs.AddKey(key); err != nil {
			return nil, err
		}
	}
	return logs, nil
}

func (f *witnessFlags) run(c *call) error {
	log := slog.New(slog.NewJSONHandler(c.cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: withHints}))
	logs, err := f.known()
	if err != nil {
		return usage(err)
	}
	if err := f.finish(log); err != nil {
		return usage(err)
	}
	state, err := witness.Open(f.state, f.name)
	if err != nil {
		return usage(err)
	}
	defer state.Close()
	listener, url, err := f.open(c.ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := c.result(map[string]any{"url": url, "key": state.Key}, "%s %s", url, state.Key); err != nil {
		return err
	}
	web := &http.Server{
		Handler: witness.Handler(state, logs, log), TLSConfig: f.tls, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	// A request that is cut off is safe, since the log asks again.
	stop := context.AfterFunc(c.ctx, func() { web.Close() })
	defer stop()
	listener = netutil.LimitListener(listener, 1000)
	if f.tls != nil {
		err = web.ServeTLS(listener, "", "")
	} else {
		err = web.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
