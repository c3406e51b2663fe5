package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ingest/mcpproxy"
	"github.com/deedlog/deedlog/internal/source/mcp"
)

func (g *globals) mcpCommand() *cobra.Command {
	var name, upstream, listen string
	var origins []string
	cmd := &cobra.Command{
		Use:   "mcp (-- COMMAND... | --upstream URL)",
		Short: "Record an MCP server's traffic",
		Long: `Stand between an MCP client and a server: one that COMMAND starts, on stdio, or one
at a URL, over Streamable HTTP. Each request is durable before it is forwarded, and
gets a JSON-RPC error if it cannot be. Headers and the environment are never stored.`,
		Example: `  deedlog mcp -- npx -y @modelcontextprotocol/server-filesystem /srv/app
  deedlog mcp --upstream https://mcp.example.com/mcp --listen 127.0.0.1:8808`,
		RunE: g.run(func(c *call) error {
			c.retryFor = livePatience
			flags := c.cmd.Flags()
			hasURL, hasCommand := upstream != "", len(c.args) > 0
			switch {
			case hasURL == hasCommand:
				return usage(errors.New("name the server: its command after --, or its URL with --upstream"))
			case hasURL:
				return proxyHTTP(c, name, upstream, listen, origins)
			case flags.Changed("listen"), flags.Changed("allow-origin"):
				return usage(errors.New("--listen and --allow-origin are for --upstream"))
			}
			return proxyStdio(c, name)
		}),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the server's name is the server's
	flags.Var(nonEmpty(&name), "name", "the server's `NAME` in the record (default what it calls itself)")
	flags.Var(nonEmpty(&upstream), "upstream", "the `URL` of a server's Streamable HTTP endpoint")
	flags.StringVar(&listen, "listen", "127.0.0.1:8808", "the `ADDRESS` on which to serve it")
	flags.StringArrayVar(&origins, "allow-origin", nil,
		"let web pages of this `ORIGIN` call, besides those on loopback; may be repeated")
	return cmd
}

func proxyConfig(c *call, name mcp.Name) mcpproxy.Config {
	// A signal is the server's to act on, and recording goes on until that has ended.
	return mcpproxy.Config{
		Name:   name,
		Record: c.observer(context.WithoutCancel(c.ctx)),
		Warn:   func(err error) { c.say("deedlog: %v", err) },
	}
}

func proxyStdio(c *call, name string) error {
	if err := c.open(); err != nil {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return err
		}
		code := command.Report(c.cmd.Root(), err)
		answered := make(chan struct{})
		go func() {
			mcpproxy.RefuseAll(os.Stdin, os.Stdout, err)
			close(answered)
		}()
		select {
		case <-answered:
		case <-c.ctx.Done():
		}
		return command.Exit(code, nil)
	}
	state, err := mcpproxy.Stdio(c.args, proxyConfig(c, mcp.Name{Given: name, Fallback: filepath.Base(c.args[0])}))
	if err := c.close(); err != nil {
		c.say("deedlog: %v", err)
	}
	// The codes are a shell's.
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return command.Exit(127, fmt.Errorf("the server was not found: %w", err))
	}
	if err != nil {
		return command.Exit(126, fmt.Errorf("the server cannot be started: %w", err))
	}
	mcpproxy.ExitLike(state)
	return command.Exit(mcpproxy.ExitCode(state), nil)
}

func proxyHTTP(c *call, name, upstream, listen string, origins []string) error {
	// No message repeats the URL, which may hold a credential.
	target, err := url.Parse(upstream)
	switch {
	case err != nil, target.Scheme != "http" && target.Scheme != "https", target.Host == "":
		return usage(errors.New("--upstream is not a URL such as https://mcp.example.com/mcp"))
	case target.User != nil:
		return usage(errors.New("--upstream has a user name; have the client send an Authorization header, which is passed on"))
	}
	if err := c.open(); err != nil {
		return err
	}
	defer c.close()
	listener, err := new(net.ListenConfig).Listen(c.ctx, "tcp", listen)
	if err != nil {
		return fmt.Errorf("%w\nChoose another address with --listen", err)
	}
	defer listener.Close()
	endpoint := "http://" + listener.Addr().String() + mcpproxy.Endpoint
	if err := c.result(map[string]string{"url": endpoint}, "%s", endpoint); err != nil {
		return err
	}
	c.say("Give the client that URL. Its traffic with %s is recorded until you stop this.", target.Host)
	config := proxyConfig(c, mcp.Name{Given: name, Fallback: target.Host})
	return mcpproxy.Serve(c.ctx, listener, mcpproxy.HTTPConfig{
		Config:    config,
		Upstream:  target,
		Origins:   origins,
		AllowHTTP: c.allowHTTP,
	})
}
