package cli

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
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
	g.addTransportFlags(cmd)
	return cmd
}

func (g *globals) addTransportFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(nonEmpty(&g.ca), "server-ca", "trust the certificates in this PEM `FILE` for the server")
	flags.BoolVar(&g.allowHTTP, "allow-http", false, "send a token to another host over plain HTTP (default $DEEDLOG_ALLOW_HTTP)")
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
	c.server = strings.TrimRight(c.server, "/")
	c.tenantNamed = flags.Changed("tenant")
	if !flags.Changed("allow-http") {
		c.allowHTTP, _ = strconv.ParseBool(os.Getenv("DEEDLOG_ALLOW_HTTP")) // anything else is no consent
	}
	if c.cmd.Name() == "install" && !local {
		if err := c.useLastLogin(); err != nil {
			return err
		}
	}
	switch {
	case c.server != "" && local:
		return errors.New("give --server, or a ledger with --dir and --db, and not both")
	case c.server == "" && c.serverFlags != (serverFlags{}):
		return errors.New("--token-file, --server-ca and --spool are for --server")
	}
	return nil
}

// serverAddress starts the names of the server's files in this account's folders.
func (c *call) serverAddress() string {
	host := ""
	if u, err := url.Parse(c.server); err == nil {
		host = strings.NewReplacer(":", "_", "%", "_").Replace(u.Hostname())
	}
	return fmt.Sprintf("%s-%.4x", host, sha256.Sum256([]byte(c.server)))
}

// Tokens that read are saved apart, so that none takes the place of the hooks'.
const writers, readers = "tokens", "reading-tokens"

func (c *call) savedToken(folder string) string {
	return filepath.Join(xdg.ConfigHome, "deedlog", folder, c.serverAddress()+"."+c.tenant)
}

// findToken returns the saved token that suits the command, or "". The tenant is chosen
// first: the named or default one, or else the only one that has a token.
func (c *call) findToken() string {
	folders := []string{writers, readers}
	if c.prefersReadingToken() {
		slices.Reverse(folders)
	}
	prefix := c.serverAddress() + "."
	found := map[string]string{} // by tenant
	for _, folder := range folders {
		dir := filepath.Dir(c.savedToken(folder))
		entries, _ := os.ReadDir(dir) // there may be no such folder
		for _, entry := range entries {
			if tenant, ok := strings.CutPrefix(entry.Name(), prefix); ok {
				found[tenant] = cmp.Or(found[tenant], filepath.Join(dir, entry.Name()))
			}
		}
	}
	if len(found) == 1 && !c.tenantNamed {
		return slices.Collect(maps.Values(found))[0]
	}
	return found[c.tenant]
}

// prefersReadingToken reports whether the command reads from the server, and does not record.
func (c *call) prefersReadingToken() bool {
	if c.cmd == nil || c.cmd.Name() == "header" {
		return false
	}
	recording := []string{"hook", "mcp", "import", "append", "session", "seal", "spool"}
	top := strings.Fields(c.cmd.CommandPath())[1]
	return c.cmd.Name() == "history" || !slices.Contains(recording, top)
}

var errNoToken = errors.New("the server needs a token; " +
	"put it in DEEDLOG_TOKEN, name its file with --token-file, or name a saved one's --tenant\n" +
	"`deedlog login` with the server's URL gets one. On the server, `deedlog token create` makes one")

func (c *call) token() (string, error) {
	path := c.tokenFile
	if token := os.Getenv("DEEDLOG_TOKEN"); path == "" && token != "" {
		return strings.TrimSpace(token), nil
	}
	looksLikeToken := format.IsToken(path)
	if _, err := os.Stat(path); err != nil && looksLikeToken {
		return "", errors.New("--token-file takes the name of a file; a token itself goes in DEEDLOG_TOKEN")
	}
	if path == "" {
		path = c.findToken()
	}
	if path == "" {
		return "", errNoToken
	}
	file, err := command.ReadFile("token file", path, command.Small)
	return strings.TrimSpace(string(usertext.Decode(file))), err
}

// connect makes no request, since a hook may have to do without the server.
func (c *call) connect() error {
	token, err := c.token()
	if err != nil {
		return err
	}
	return c.connectWith(token)
}

func (c *call) clientOptions() (opts client.Options, err error) {
	opts = client.Options{RetryFor: cmp.Or(c.retryFor, 10*time.Second), AllowHTTP: c.allowHTTP}
	if c.tenantNamed {
		opts.Tenant = c.tenant
	}
	if isOwnFolder(xdg.CacheHome, "XDG_CACHE_HOME") {
		opts.Cache = filepath.Join(xdg.CacheHome, "deedlog-servers", c.serverAddress())
	}
	if c.ca != "" {
		opts.HTTPClient, err = clientTrusting(c.ca)
	}
	return opts, err
}

func withPlainHTTPAdvice(err error) error {
	if errors.Is(err, client.ErrPlainHTTP) {
		return fmt.Errorf("%w\nUse an https:// URL, or give --allow-http if the network itself is encrypted, as a VPN is", err)
	}
	return err
}

func (c *call) connectWith(token string) error {
	opts, err := c.clientOptions()
	if err != nil {
		return err
	}
	if c.spool {
		c.ownSpool = c.spoolOf(token)
		opts.Spool = string(c.ownSpool.Folder)
	}
	c.client, err = client.New(c.server, token, opts)
	if err != nil {
		return withPlainHTTPAdvice(err)
	}
	c.to = remoteTarget{importer.Server{Client: c.client}}
	c.bearer = token
	return nil
}

// clientTrusting returns an HTTP client that trusts only the certificates in a PEM file.
func clientTrusting(path string) (*http.Client, error) {
	pem, err := command.ReadFile("certificate file", path, command.Small)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(usertext.Decode(pem)) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return &http.Client{Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		ExpectContinueTimeout: time.Second,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
	}}, nil
}

// sendsTokenInClear reports whether a server's URL is plain HTTP to another host.
func sendsTokenInClear(server string) bool {
	u, err := url.Parse(server)
	return err == nil && outbound.CrossesNetworkInClear(u)
}

// introduce checks the token, and takes its tenant for the command's.
func (c *call) introduce() (client.Info, error) {
	info, err := c.client.Info(c.ctx)
	if err != nil {
		return info, err
	}
	c.remoteInfo = info
	c.tokenID = info.Token.ID
	c.tenant = info.Token.Tenant
	return info, format.CheckName("tenant", c.tenant)
}
