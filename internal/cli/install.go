package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
)

// An installation is what one run of `hook install` writes, and where.
type installation struct {
	agent hookconfig.Agent
	place hookconfig.Place
	// hook is the command line of each hook, and helper that of Claude Code's headers helper.
	hook, helper []string
	// keyHelper is the command line by which managed settings get the token for the gateway.
	keyHelper        []string
	gateway          gatewayFlag
	logEvents, scan  string
	dryRun, failOpen bool
}

func (g *globals) installCommand() *cobra.Command {
	var settings settingsFlags
	var in installation
	cmd := &cobra.Command{
		Use:   "install " + clientArg(),
		Short: "Add deedlog's hooks to a client's settings",
		Long: `Add deedlog's hooks to the settings of Claude Code, or of Codex. The rest of the file
stays as it is, and running it again changes nothing.

From then on a tool call that cannot be recorded is blocked.

After "deedlog login" the hooks record to that server, unless you give --dir or --server.
With a server, the token is kept in a private file. A client's log events say who approved
each call. Claude Code sends them to the server, unless it has another collector. There, and
for Codex, they take --log-events on, which puts the token into your settings. Codex's log
events also have each tool's arguments, in clear.

With --gateway the client's model calls go through the server, which so becomes a second
witness to each tool call. That puts the token into your settings too, and relays no
subscription's login. It stays on until you give --no-gateway.`,
		Example: `  deedlog hook install --dry-run
  deedlog hook install codex --scope project
  deedlog hook install claude --gateway
  deedlog hook install --server https://deedlog.example.com --token-file ana.token --spool`,
		RunE: g.run(func(c *call) error {
			if settings.scope == "" {
				settings.scope = hookconfig.User
			}
			in.gateway.name, c.args = in.gateway.split(c.args)
			agents, err := settings.agents(c.args)
			if err != nil {
				return err
			}
			in.agent = agents[0]
			in.place = settings.places(in.agent)[0]
			if err := in.prepare(c); err != nil {
				return err
			}
			return in.run(c)
		}),
	}
	settings.add(cmd, "user")
	in.gateway.add(cmd)
	cmd.Flags().BoolVar(&in.dryRun, "dry-run", false, "show the change, and make none")
	cmd.Flags().BoolVar(&in.failOpen, "fail-open", false, "let a tool call go ahead if it cannot be recorded")
	addScanFlag(cmd, &in.scan)
	addLogEventsFlag(cmd, &in.logEvents,
		"`on|off`: send the client's log events to the server, or leave them to you (default on where that is safe)")
	return cmd
}

// prepare checks that the hooks would work, and puts their command lines together.
func (in *installation) prepare(c *call) error {
	if in.logEvents != "" && c.server == "" {
		return usage(errors.New("--log-events is for --server"))
	}
	if err := in.checkGatewayFlags(c); err != nil {
		return usage(err)
	}
	program, err := hookconfig.Program()
	if err != nil {
		return err
	}
	where, err := ledgerArgs(c, in.place.Scope, in.dryRun)
	if err != nil {
		return err
	}
	in.helper = append([]string{program, "token", "header", "--tenant", c.tenant}, where...)
	in.keyHelper = append([]string{program, "token", "header", "--plain", "--tenant", c.tenant}, where...)
	in.hook = append(in.agent.HookCommand(program, c.tenant), where...)
	if c.spool {
		in.hook = append(in.hook, "--spool")
	}
	if in.failOpen {
		in.hook = append(in.hook, "--fail-open")
	}
	if in.scan == scanOff {
		in.hook = append(in.hook, "--scan", scanOff)
	}
	if in.logEvents != "" {
		in.hook = append(in.hook, "--log-events", in.logEvents)
	}
	return nil
}

// ledgerArgs returns the arguments by which a hook finds its ledger, once that is known to work.
func ledgerArgs(c *call, scope string, dryRun bool) ([]string, error) {
	if c.server != "" {
		return serverArgs(c, scope, dryRun)
	}
	if c.db != "" {
		return nil, usage(errors.New("hooks are not installed for --db, " +
			"since agents would hold the database's password and the keys; run `deedlog serve`, and give --server"))
	}
	if scope == hookconfig.Managed && !c.namesLedger() {
		c.say("Warning: with no --dir each account records to its own default ledger, " +
			"and is blocked until it has run `deedlog init`.")
		return nil, nil
	}
	if err := c.open(); err != nil {
		return nil, err
	}
	if err := errors.Join(c.local.Probe(c.ctx), c.ledger.Close()); err != nil {
		return nil, fmt.Errorf("no hook was installed, because it would block every tool call: %w", err)
	}
	dir, err := filepath.Abs(c.dir)
	return []string{"--dir", dir}, err
}

func (in installation) run(c *call) error {
	edits, err := in.edits(c)
	if err != nil {
		return fmt.Errorf("%w\nNo settings were changed. Mend that, and run this again", err)
	}
	edits = changing(edits)
	if len(edits) == 0 {
		return c.result(settingsChange{File: in.place.Path}, "%s has these hooks already.", in.place.Path)
	}
	if err := save(c, edits, in.dryRun, in.place.Path, "Added the hooks to"); err != nil {
		return err
	}
	if in.dryRun {
		return nil
	}
	if in.place.Scope == hookconfig.Project {
		c.say("Warning: the hooks have this host's paths. If you commit the file, others need the same ones.")
	}
	c.say("%s.", in.agent.FirstUse)
	if in.place.Scope == hookconfig.Managed {
		c.say("Next, for each account that runs agents, since it must be able to run this program " +
			"and write to the ledger: sudo deedlog doctor --account NAME")
	} else {
		c.say("Next: deedlog doctor")
	}
	return nil
}

// edits returns the change to the file of hooks, and to any file that goes with it.
func (in installation) edits(c *call) ([]hookconfig.Edit, error) {
	file, err := hookconfig.Load(in.place.Path)
	if err != nil {
		return nil, err
	}
	if err := file.Install(in.agent, in.hook); err != nil {
		return nil, err
	}
	if flaw := file.Flaw(in.agent); flaw != "" {
		return nil, fmt.Errorf("%s would skip %s and the hooks in it: %s", in.agent.Title, file.Path, flaw)
	}
	isCompound := func(h hookconfig.Installed) bool { return h.Form == hookconfig.Compound }
	if slices.ContainsFunc(file.Installed(in.agent), isCompound) {
		c.say("Warning: %s also has a command of your own that runs deedlog, so some events may be recorded twice.", file.Path)
	}
	var beside []hookconfig.Edit
	switch in.agent.Name { // a client may need more than its hooks
	case source.Claude:
		err = in.editClaudeSettings(c, file)
	case source.Codex:
		beside, err = in.codexEdits(c)
	}
	if err != nil {
		return nil, err
	}
	edit := file.Edit()
	switch {
	case in.place.Scope == hookconfig.Managed:
		edit.Readers = hookconfig.Everyone
	case file.HoldsToken():
		edit.Readers = hookconfig.OnlyOwner
	}
	return append([]hookconfig.Edit{edit}, beside...), nil
}

func (in installation) editClaudeSettings(c *call, file *hookconfig.File) error {
	if err := in.setClaudeGateway(c, file); err != nil {
		return err
	}
	return in.setClaudeLogEvents(c, file)
}

// codexEdits returns the changes to the TOML files that go with Codex's hooks, if the scope has any.
func (in installation) codexEdits(c *call) ([]hookconfig.Edit, error) {
	if in.place.Scope == hookconfig.User {
		return in.codexUserEdits(c)
	}
	if in.logEvents == doctor.LogEventsOn {
		return nil, errLogEventsNeedUserScope
	}
	if c.server != "" && in.logEvents == "" {
		c.say("Warning: %s.", doctor.NoCodexApprovals)
	}
	if in.place.Scope != hookconfig.Managed {
		return nil, nil
	}
	requirements, err := hookconfig.LoadTOML(in.place.RequirementsPath())
	if err != nil {
		return nil, err
	}
	if err := requirements.PinHooks(); err != nil {
		return nil, err
	}
	config, err := hookconfig.LoadTOML(in.place.ManagedConfigPath())
	if err != nil {
		return nil, err
	}
	if err := in.setCodexGateway(c, config); err != nil {
		return nil, err
	}
	config.KeepIfSame()
	edits := []hookconfig.Edit{requirements.Edit(), config.Edit()}
	for i := range edits {
		edits[i].Readers = hookconfig.Everyone
	}
	return edits, nil
}

func (in installation) codexUserEdits(c *call) ([]hookconfig.Edit, error) {
	config, err := hookconfig.LoadTOML(in.place.ConfigPath())
	if err != nil {
		return nil, err
	}
	if err := in.setCodexGateway(c, config); err != nil {
		return nil, err
	}
	if err := in.setCodexLogEvents(c, config); err != nil {
		return nil, err
	}
	config.KeepIfSame()
	edit := config.Edit()
	gateway, _ := config.Gateway()
	if _, logsToken, _ := config.LogExporter(); logsToken != "" || gateway.Token != "" {
		edit.Readers = hookconfig.OnlyOwner
	}
	return []hookconfig.Edit{edit}, nil
}

// namesLedger reports whether the user chose the ledger's folder.
func (c *call) namesLedger() bool {
	return c.cmd.Flags().Changed("dir") || os.Getenv("DEEDLOG_DIR") != ""
}
