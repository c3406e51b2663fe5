// Package cli is the deedlog command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// globals holds the flags that every command takes.
type globals struct {
	dir, db string
	tenant  string
	json    bool
	serverFlags
	allowHTTP bool

	// hookRan is set once a hook has taken charge of the exit code.
	hookRan bool
}

func (g *globals) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "deedlog",
		Short: "Record what AI agents do, as evidence that can be checked offline",
		Example: `  deedlog init
  deedlog import ~/.claude/projects
  deedlog trust > trust.json
  deedlog export evidence
  deedlog-verify evidence --trust trust.json`,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.dir, "dir", "", "the ledger's `FOLDER` (default $DEEDLOG_DIR, or deedlog in your data folder)")
	flags.Var(nonEmpty(&g.db), "db", "the `URL` of the ledger's PostgreSQL database, if it has one (default $DEEDLOG_DB)")
	flags.StringVar(&g.tenant, "tenant", "default", "the `TENANT`, which has a chain of its own")
	flags.BoolVar(&g.json, "json", false, "print JSON: one object, or one a line for a list")
	_ = root.MarkPersistentFlagDirname("dir") // fails only for an unknown flag

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	r := g.remote
	group("Start", g.initCommand(), demoCommand(), r(g.doctorCommand()))
	group("Record", g.hookCommand(), g.spooling(g.mcpCommand()), r(g.importCommand()), r(g.appendCommand()), r(g.sessionCommand()), g.workspaceCommand(), r(g.sealCommand()))
	group("Look", r(g.sessionsCommand()), r(g.runsCommand()), r(g.stepsCommand()), r(g.eventsCommand()), r(g.toolsCommand()))
	group("Prove", r(g.trustCommand()), r(g.checkpointCommand()), r(g.exportCommand()), r(g.capsuleCommand()), r(g.proveCommand()), r(g.discloseCommand()))
	group("Report", g.packageCommand(), r(g.reportCommand()), r(g.oscalCommand()), g.frameworksCommand())
	group("Keep elsewhere", g.anchorCommand(), g.publishCommand(), g.witnessCommand(), r(g.monitorCommand()))
	group("Verify", verifycmd.Verify(), verifycmd.Match(), g.confirmCommand(), g.fetchCommand())
	group("Serve", g.serveCommand(), r(g.tokenCommand()), r(g.spoolCommand()), g.migrateCommand())
	group("Maintain", g.checkCommand(), g.backupCommand(), g.recoverCommand(), g.reindexCommand(), g.keysCommand(), g.vaultCommand(), g.eraseCommand(), g.scrubCommand(), g.holdCommand())
	return root
}

// parent returns a command that only has subcommands.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	var verbs []string
	for _, child := range children {
		verbs = append(verbs, child.Name())
	}
	last := len(verbs) - 1
	err := errors.New("name what to do: " + strings.TrimPrefix(strings.Join(verbs[:last], ", ")+" or "+verbs[last], " or "))
	cmd := &cobra.Command{Use: name, Short: short, Args: noArgs, RunE: func(*cobra.Command, []string) error { return err }}
	cmd.AddCommand(children...)
	return cmd
}

// A call is one run of a command.
type call struct {
	globals
	ctx         context.Context
	cmd         *cobra.Command
	args        []string
	tenantNamed bool
	retryFor    time.Duration

	// Once it is open, the call has a ledger or a client, and to is the tenant in either.
	ledger   *ledger.Ledger
	client   *client.Client
	to       target
	local    *ledger.Tenant // nil with a client
	tokenID  string
	ownSpool spool.Spool
	// bearer is the token that the client sends. Its file may be a pipe, which can be read only once.
	bearer string

	// from is to, or else the evidence that audit names, once it has verified.
	from  lister
	audit auditFlags
	undo  []func() // when the command ends
}

func (g *globals) newCall(cmd *cobra.Command, args []string) (*call, error) {
	// An unset shell variable must not select the default ledger.
	if cmd.Flags().Changed("dir") && g.dir == "" {
		return nil, usage(errors.New("--dir is empty; name the ledger's folder"))
	}
	if err := format.CheckName("tenant", g.tenant); err != nil {
		return nil, usage(err)
	}
	c := &call{globals: *g, ctx: cmd.Context(), cmd: cmd, args: args}
	c.dir = cmp.Or(g.dir, os.Getenv("DEEDLOG_DIR"), filepath.Join(xdg.DataHome, "deedlog"))
	if dir, err := ospath.Clean(c.dir); err == nil { // otherwise opening the ledger says why
		c.dir = dir
	}
	c.db = cmp.Or(g.db, os.Getenv("DEEDLOG_DB"))
	if err := c.chooseServer(); err != nil {
		return nil, usage(err)
	}
	return c, nil
}

func (g *globals) run(work func(*call) error) func(*cobra.Command, []string) error {
	return command.Run(func(cmd *cobra.Command, args []string) error {
		c, err := g.newCall(cmd, args)
		if err != nil {
			return err
		}
		return work(c)
	})
}

// withLedger is run for a command that needs the ledger open, or its server.
func (g *globals) withLedger(work func(*call) error) func(*cobra.Command, []string) error {
	return g.run(func(c *call) error { return c.opened(work) })
}

func (c *call) opened(work func(*call) error) (err error) {
	if err := c.open(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, c.close()) }()
	if c.from = c.to; c.client != nil {
		if _, err := c.introduce(); err != nil {
			return err
		}
	}
	return work(c)
}

func (c *call) open() error {
	connect := c.openLedger
	if c.server != "" {
		connect = c.connect
	}
	if err := connect(); err != nil {
		return usage(err)
	}
	return nil
}

func (c *call) openLedger() error {
	l, err := ledger.Open(c.ctx, c.dir, ledger.Options{Postgres: c.db})
	if errors.Is(err, record.ErrNoLedger) {
		if os.Getenv("DEEDLOG_SERVER") != "" && c.cmd.Flags().Lookup("server") == nil {
			return fmt.Errorf("%w\nThis command does not work through DEEDLOG_SERVER; run it on the server's host", err)
		}
		return fmt.Errorf("%w\nRun `%s` to make one, or name its folder with --dir or DEEDLOG_DIR", err, c.suggest("init"))
	}
	if err != nil {
		return err
	}
	c.ledger = l
	return c.useTenant(c.tenant)
}

// useTenant makes a tenant of the open ledger the command's.
func (c *call) useTenant(name string) error {
	t, err := c.ledger.Tenant(name, ledger.Host())
	if err != nil {
		return err
	}
	c.tenant = name
	c.local = t
	c.to = localTarget{t}
	return nil
}

func (c *call) close() error {
	if c.ledger == nil {
		return nil
	}
	return c.ledger.Close()
}

func usage(err error) error { return command.Exit(command.Usage, err) }

var noArgs = command.Args(0, 0, "")

// result prints a command's result: v as JSON, or else a line of text.
func (c *call) result(v any, text string, args ...any) error {
	if c.json {
		return command.JSON(c.cmd.OutOrStdout(), v)
	}
	_, err := fmt.Fprintln(c.cmd.OutOrStdout(), usertext.Printable(fmt.Sprintf(text, args...)))
	return err
}

func (c *call) say(text string, args ...any) { command.Say(c.cmd, text, args...) }

func (c *call) warn(warnings []string) {
	for _, warning := range warnings {
		c.say("Warning: %s", warning)
	}
}

// suggest writes a deedlog command for the same ledger and tenant as this one.
func (c *call) suggest(words string) string {
	line := "deedlog " + words
	if c.cmd.Flags().Changed("dir") {
		line += " --dir " + shellQuote(c.dir)
	}
	if c.cmd.Flags().Changed("db") {
		line += " --db URL" // which may hold a password
	}
	if c.cmd.Flags().Changed("server") {
		line += " --server " + shellQuote(c.server)
	}
	if c.cmd.Flags().Changed("allow-http") && c.allowHTTP {
		line += " --allow-http"
	}
	if c.audit.path != "" {
		line += " --evidence " + shellQuote(c.audit.path) + " --trust " + shellQuote(c.audit.trust)
	}
	if c.cmd.Flags().Changed("tenant") {
		line += " --tenant " + c.tenant
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w./:=@+,-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
