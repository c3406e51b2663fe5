package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) loginCommand() *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "login URL",
		Short: "Sign in to a server, and save a token with which your hooks record",
		Long: `Sign in to a server, and save a write token in your name. It prints a link and a code. Open
the link in a browser, on any machine, and approve the code. The server renews the token
while you have access. Afterwards "deedlog hook install" records to that server.

In a job of GitHub Actions with the permission "id-token: write" it needs no browser: it
trades the job's own OIDC token for a short-lived one.`,
		Example: "  deedlog login https://deedlog.example.com\n  deedlog hook install",
		Args:    command.Args(1, 1, "the server's URL, such as https://deedlog.example.com"),
		PreRun:  func(_ *cobra.Command, args []string) { g.server = args[0] },
		RunE:    g.run(func(c *call) error { return c.logIn(noOpen) }),
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link, and start no browser")
	g.addTransportFlags(cmd)
	return cmd
}

func (c *call) logIn(noOpen bool) error {
	c.retryFor = 30 * time.Second // a login that waits outlasts a restart of the server
	login, err := c.getLogin(noOpen)
	if err != nil {
		return withPlainHTTPAdvice(err)
	}
	token := login.Info
	if err := format.CheckName("tenant", token.Tenant); err != nil {
		return err
	}
	c.tenant = token.Tenant
	if err := c.connectWith(login.Token); err != nil {
		return err
	}
	path := c.savedToken(writers)
	if err := c.saveToken(path); err != nil {
		return err
	}
	if err := c.saveLastLogin(); err != nil {
		return err
	}
	saved := struct {
		record.TokenInfo
		Path string `json:"path"`
	}{token, path}
	if err := c.result(saved, "Signed in as %s. The write token %s of tenant %s is in %s.", token.Owner, token.ID, token.Tenant, path); err != nil {
		return err
	}
	if !login.Renews {
		c.say("It lapses at %s.", token.LapsesAt.UTC().Format("2006-01-02 15:04 UTC"))
	}
	if os.Getenv("DEEDLOG_TOKEN") != "" {
		c.say("Warning: DEEDLOG_TOKEN is set, and outranks the saved token.")
	}
	c.sendKeptAndSay()
	c.say("Next, unless the hooks are there already: deedlog hook install")
	return nil
}

func (c *call) getLogin(noOpen bool) (client.Login, error) {
	opts, err := c.clientOptions()
	if err != nil {
		return client.Login{}, usage(err)
	}
	if isGitHubJob() {
		// The audience is what the user has typed. A server that could name it could get a token for any other service.
		idToken, err := gitHubIDToken(c.ctx, c.server)
		if err != nil {
			return client.Login{}, err
		}
		return client.LogInJob(c.ctx, c.server, opts, idToken)
	}
	isShown := false
	login, err := client.LogIn(c.ctx, c.server, opts, func(link, code string) {
		isShown = true
		_ = c.result(map[string]string{"url": link, "code": code}, "%s", link) // the login works without stdout
		c.say("Open that link in a browser, on any machine, and approve the code %s. Waiting...", code)
		if !noOpen && hasOwnScreen() {
			go openInBrowser(c, link)
		}
	})
	if !isShown && errors.Is(err, record.ErrNotFound) {
		return login, fmt.Errorf("%s has no login, so check the URL; the server may be an older release", c.server)
	}
	return login, err
}

// hasOwnScreen reports whether a browser that starts here would be in front of the user.
func hasOwnScreen() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.Getenv("SSH_CONNECTION") == ""
	}
	return os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" || os.Getenv("BROWSER") != ""
}
