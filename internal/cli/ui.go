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
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/here"
)

type uiFlags struct {
	listen string
	noOpen bool
}

func (g *globals) uiCommand() *cobra.Command {
	var f uiFlags
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the console in a browser",
		Long: `Serve the console for you alone, on loopback, until you stop it with Ctrl-C. It prints its URL,
which holds a secret: whoever has that URL and can reach this host's loopback sees all that you do.

A team signs in to the console of "deedlog serve" instead.`,
		Example: "  deedlog ui",
		Args:    noArgs,
		RunE:    g.withLedger(f.showLedger),
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to listen on; with port 0, any that is free")
	cmd.Flags().BoolVar(&f.noOpen, "no-open", false, "only print the URL, and start no browser")
	g.vaultFlags.addIdentity(cmd)
	f.addDemo(g, cmd)
	return cmd
}

func (f *uiFlags) showLedger(c *call) error {
	identities, err := c.identities()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(c.ctx)
	screens := console.OfLedger(ctx, c.ledger, console.LedgerOptions{
		Caller:     func(page.Viewer) ledger.Caller { return ledger.Host() },
		Identities: identities,
		Log:        slog.New(slog.NewTextHandler(c.cmd.ErrOrStderr(), &slog.HandlerOptions{ReplaceAttr: withHints})),
	})
	defer screens.Close()
	defer stop()
	account, _ := here.Names()
	viewer := page.Viewer{Name: cmp.Or(account, "you"), Tenant: c.tenant, Role: page.Admin}
	return f.serve(c, console.NewLocal(screens, &page.Site{Ledger: c.ledger.Name()}, viewer))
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
