// Package cli is the deedlog command.
package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
)

// globals holds the flags that every command takes.
type globals struct {
	dir, db string
	tenant  string
	json    bool
	config  configFlag
	serverFlags
	allowHTTP  bool
	vaultFlags vaultFlags

	// hookRan is set once a hook has taken charge of the exit code.
	hookRan bool
}

// rootFor returns the commands that a command line can reach. An agent waits for each hook, which is spared building the others.
func (g *globals) rootFor(args []string) *cobra.Command {
	if len(args) == 0 || args[0] != "hook" {
		return g.root()
	}
	root := g.bareRoot()
	root.AddCommand(g.hookCommand())
	return root
}

func (g *globals) bareRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "deedlog",
		Short: "Record what AI agents do, as evidence that can be checked offline",
		Example: `  deedlog init
  deedlog import ~/.claude/projects
  deedlog trust > trust.json
  deedlog export evidence
  deedlog-verify evidence --trust trust.json`,
		PersistentPreRunE: g.applyConfig,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.dir, "dir", "", "the ledger's `FOLDER` (default $DEEDLOG_DIR, or deedlog in your data folder)")
	flags.Var(nonEmpty(&g.db), "db", "the `URL` of the ledger's PostgreSQL database, if it has one (default $DEEDLOG_DB)")
	flags.Var(nonEmpty(&g.config.path), "config", "the server's settings `FILE`, of which commands other than serve take dir and db")
	flags.StringVar(&g.tenant, "tenant", "default", "the `TENANT`, which has a chain of its own")
	flags.BoolVar(&g.json, "json", false, "print JSON: one object, or one a line for a list")
	_ = root.MarkPersistentFlagDirname("dir") // fails only for an unknown flag
	return root
}

func (g *globals) root() *cobra.Command {
	root := g.bareRoot()
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	r := g.remote // marks the commands that also work through a server
	group("Start", g.initCommand(), g.loginCommand(), demoCommand(), r(g.doctorCommand()))
	group("Record", g.hookCommand(), g.spooling(g.mcpCommand()), r(g.importCommand()), r(g.appendCommand()),
		r(g.sessionCommand()), g.workspaceCommand(), r(g.sealCommand()))
	group("Look", g.uiCommand(), r(g.callsCommand()), g.findingsCommand(), r(g.summaryCommand()), r(g.coverageCommand()),
		r(g.sessionsCommand()), r(g.runsCommand()), r(g.stepsCommand()), r(g.eventsCommand()), r(g.toolsCommand()))
	group("Prove", r(g.trustCommand()), r(g.checkpointCommand()), r(g.exportCommand()), r(g.capsuleCommand()),
		r(g.proveCommand()), r(g.discloseCommand()))
	group("Report", g.packageCommand(), r(g.reportCommand()), r(g.oscalCommand()), g.frameworksCommand())
	group("Keep elsewhere", g.anchorCommand(), g.publishCommand(), g.witnessCommand(), r(g.monitorCommand()))
	group("Verify", verifycmd.Verify(), verifycmd.Match(), g.confirmCommand(), g.fetchCommand())
	group("Serve", g.serveCommand(), r(g.tokenCommand()), r(g.spoolCommand()), g.forwardingCommand(), g.migrateCommand())
	group("Maintain", g.checkCommand(), g.backupCommand(), g.recoverCommand(), g.reindexCommand(),
		g.keysCommand(), g.vaultCommand(), g.eraseCommand(), g.scrubCommand(), g.holdCommand(), g.retentionCommand())
	return root
}

// parent returns a command that only has subcommands.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	var verbs []string
	for _, child := range children {
		verbs = append(verbs, child.Name())
	}
	err := errors.New("name what to do: " + choices(verbs))
	cmd := &cobra.Command{Use: name, Short: short, Args: noArgs, RunE: func(*cobra.Command, []string) error { return err }}
	cmd.AddCommand(children...)
	return cmd
}

func usage(err error) error { return command.Exit(command.Usage, err) }

var noArgs = command.Args(0, 0, "")
