package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console"
	"github.com/deedlog/deedlog/internal/server/console/given"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/here"
)

type uiFlags struct {
	listen       string
	noOpen, demo bool
	audit        auditFlags
}

func (g *globals) uiCommand() *cobra.Command {
	var f uiFlags
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the console in a browser",
		Long: `Serve the console for you alone, on loopback, until you stop it with Ctrl-C. It prints its URL,
which holds a secret: whoever has that URL and can reach this host's loopback sees all that you do.

A team signs in to the console of "deedlog serve" instead.`,
		Example: "  deedlog ui\n  deedlog ui --demo\n  deedlog ui --evidence q2.zip --trust trust.json",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.demo:
				return g.run(f.showDemo)(cmd, args)
			case f.audit.path != "":
				return g.withSource(&f.audit, f.showEvidence)(cmd, args)
			}
			return g.withSource(&f.audit, f.showLedger)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to listen on; with port 0, any that is free")
	flags.BoolVar(&f.noOpen, "no-open", false, "only print the URL, and start no browser")
	flags.BoolVar(&f.demo, "demo", false, "show a made-up team's month, from a temporary ledger")
	g.vaultFlags.addIdentity(cmd)
	f.audit.add(cmd)
	return cmd
}

func (f *uiFlags) showLedger(c *call) error {
	if f.audit.period != "" {
		return usage(errors.New("--period is for --evidence here; in the console you choose the days"))
	}
	identities, err := c.identities()
	if err != nil {
		return err
	}
	account, _ := here.Names()
	viewer := page.Viewer{Name: cmp.Or(account, "you"), Tenant: c.tenant, Role: page.Admin}
	opts := console.LedgerOptions{Caller: func(page.Viewer) ledger.Caller { return ledger.Host() }, Identities: identities}
	return f.serveLedger(c, c.ledger, opts, viewer, &page.Site{Install: c.suggest("hook install claude")})
}

func (f *uiFlags) serveLedger(c *call, l *ledger.Ledger, opts console.LedgerOptions, viewer page.Viewer, site *page.Site) error {
	site.Ledger = l.Name()
	opts.Log = slog.New(slog.NewTextHandler(c.cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: withHints}))
	screens := console.OfLedger(c.ctx, l, opts)
	defer screens.Close()
	return f.serve(c, console.NewLocal(screens.Routes, site, viewer))
}

func (f *uiFlags) showEvidence(c *call) error {
	if len(c.vaultFlags.identities) > 0 {
		return errEvidenceHasNoText
	}
	deeds, err := c.accountOfEvidence()
	if err != nil {
		return err
	}
	screens := &given.Console{
		Records:       c.verified,
		Account:       deeds,
		Name:          filepath.Base(f.audit.path),
		HasCheckpoint: len(f.audit.checkpoints) > 0,
	}
	return f.serve(c, console.NewLocal(screens.Routes(), screens.Site(), screens.Viewer()))
}

// serve returns once the command is interrupted.
func (f *uiFlags) serve(c *call, local *console.Local) error {
	listener, url, err := (&listenFlags{listen: f.listen}).open(c.ctx)
	if err != nil {
		return usage(err)
	}
	defer listener.Close()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return usage(errors.New("--listen must be on loopback, such as 127.0.0.1:4319; for other hosts, run `deedlog serve`"))
	}
	if err := c.result(map[string]string{"url": url + local.Path()}, "%s", url+local.Path()); err != nil {
		return err
	}
	c.say("The console is at that address until you press Ctrl-C. Keep the address to yourself.")
	if os.Getenv(rulesVariable) != "" && !f.demo {
		c.say("Note: it applies only the built-in rules. `deedlog findings` and `deedlog package` also apply those in $%s.", rulesVariable)
	}
	if !f.noOpen {
		go openInBrowser(c, url+local.TicketPath())
	}

	web := &http.Server{Handler: local, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return c.ctx }}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("the console has stopped: %w", err)
	case <-c.ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), 2*time.Second)
	defer cancel()
	_ = web.Shutdown(drain) // what is still under way then is cut off
	return web.Close()
}

func openInBrowser(c *call, url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if browser.OpenURL(url) != nil {
		c.say("No browser could be started, so open that address yourself.")
	}
}
