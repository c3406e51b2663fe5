package cli

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/access"
	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/usertext"
)

// serverFlags say how to reach a server, for the commands that can use one.
type serverFlags struct {
	server, tokenFile, ca string
	spool                 bool
}

// remote lets commands work through a server. They use [call.to], and not [call.ledger].
func (g *globals) remote(cmd *cobra.Command) *cobra.Command {
	if cmd.HasSubCommands() {
		for _, child := range cmd.Commands() {
			g.remote(child)
		}
		return cmd
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&g.server), "server", "use the server at this `URL`, and no ledger on this host (default $DEEDLOG_SERVER)")
	flags.Var(nonEmpty(&g.tokenFile), "token-file", "the `FILE` with the server's token (default $DEEDLOG_TOKEN, or the saved token)")
	flags.Var(nonEmpty(&g.ca), "server-ca", "trust the certificates in this PEM `FILE` for the server")
	return cmd
}

// spooling is remote for a command that can keep steps while the server is away.
func (g *globals) spooling(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&g.spool, "spool", false, "while the server is away, keep steps on this host and send them later")
	return g.remote(cmd)
}

// chooseServer lets a flag for a local ledger outrank the environment.
func (c *call) chooseServer() error {
	flags := c.cmd.Flags()
	local := flags.Changed("dir") || flags.Changed("db")
	if flags.Lookup("server") != nil && !local {
		c.server = cmp.Or(c.server, os.Getenv("DEEDLOG_SERVER"))
	}
	c.server, c.tenantNamed = strings.TrimRight(c.server, "/"), flags.Changed("tenant")
	switch {
	case c.server != "" && local:
		return errors.New("give --server, or a ledger with --dir and --db, and not both")
	case c.server == "" && c.serverFlags != (serverFlags{}):
		return errors.New("--token-file, --server-ca and --spool are for --server")
	}
	return nil
}

// fileName names a server and a tenant, or a token, in this account's folders.
func (c *call) fileName(of string) string {
	host := ""
	if u, err := url.Parse(c.server); err == nil {
		host = strings.NewReplacer(":", "_", "%", "_").Replace(u.Hostname())
	}
	return fmt.Sprintf("%s-%.4x.%s", host, sha256.Sum256([]byte(c.server)), of)
}

func (c *call) savedToken() string {
	return filepath.Join(xdg.ConfigHome, "deedlog", "tokens", c.fileName(c.tenant))
}

var errNoToken = errors.New("the server needs a token; put it in DEEDLOG_TOKEN, or name its file with --token-file\nOn the server, `deedlog token create` makes one")

func (c *call) token() (string, error) {
	if token := os.Getenv("DEEDLOG_TOKEN"); c.tokenFile == "" && token != "" {
		return strings.TrimSpace(token), nil
	}
	if _, err := os.Stat(c.savedToken()); c.tokenFile == "" && err != nil {
		return "", errNoToken
	}
	file, err := command.ReadFile("token file", cmp.Or(c.tokenFile, c.savedToken()), command.Small)
	return strings.TrimSpace(string(usertext.Decode(file))), err
}

// connect makes no request, since a hook may have to do without the server.
func (c *call) connect() error {
	token, err := c.token()
	if err != nil {
		return err
	}
	opts := client.Options{RetryFor: cmp.Or(c.retryFor, 10*time.Second)}
	if c.tenantNamed {
		opts.Tenant = c.tenant
	}
	if c.spool {
		// Steps must never reach another tenant, and only the token may say which it is.
		of := cmp.Or(opts.Tenant, fmt.Sprintf("%.6x", sha256.Sum256([]byte(format.TokenID(token)))))
		opts.Spool = filepath.Join(xdg.StateHome, "deedlog", "spool", c.fileName(of))
	}
	if c.ca != "" {
		pem, err := command.ReadFile("certificate file", c.ca, command.Small)
		roots := x509.NewCertPool()
		if err == nil && !roots.AppendCertsFromPEM(usertext.Decode(pem)) {
			err = fmt.Errorf("%s holds no PEM certificate", c.ca)
		}
		if err != nil {
			return err
		}
		opts.HTTPClient = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	}
	if c.client, err = client.New(c.server, token, opts); err == nil {
		c.to, c.spoolDir = access.Remote(c.client), opts.Spool
	}
	return err
}

// introduce checks the token, and takes its tenant for the command's.
func (c *call) introduce() (info client.Info, err error) {
	if info, err = c.client.Info(c.ctx); err == nil {
		c.tenant, err = info.Token.Tenant, format.CheckName("tenant", info.Token.Tenant)
	}
	return info, err
}
