package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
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
	// isForAll is set if each client that is found gets hooks.
	isForAll bool
}

func (g *globals) installCommand() *cobra.Command {
	var settings settingsFlags
	var in installation
	cmd := &cobra.Command{
		Use:   "install " + clientArg(),
		Short: "Add deedlog's hooks to a client's settings",
		Long: `Add deedlog's hooks to the settings of a client: Claude Code, unless you name another.
With --all, every client that is on your PATH or has a folder in your home gets them. The
rest of each file stays as it is, and running it again changes nothing.

From then on a tool call that cannot be recorded is blocked.

After "deedlog login" the hooks record to that server, unless you give --dir or --server.
With a server, the token is kept in a private file. A client's log events say who approved
each call. Claude Code sends them to the server, unless it has another collector. There, and
for Codex, they take --log-events on, which puts the token into your settings. Codex's log
events also have each tool's arguments, in clear.

With --gateway the model calls of Claude Code or Codex go through the server, which so
becomes a second witness to each tool call. That puts the token into your settings too, and
relays no subscription's login. It stays on until you give --no-gateway.`,
		Example: `  deedlog hook install --dry-run
  deedlog hook install --all
  deedlog hook install codex --scope project
  deedlog hook install claude --gateway
  deedlog hook install --server https://deedlog.example.com --token-file ana.token --spool`,
		RunE: g.run(func(c *call) error {
			if settings.scope == "" {
				settings.scope = hookconfig.User
			}
			in.gateway.name, c.args = in.gateway.split(c.args)
			agents, err := in.chooseAgents(c, settings)
			if err != nil {
				return err
			}
			return in.runFor(c, agents, settings)
		}),
	}
	settings.add(cmd, "user")
	in.gateway.add(cmd)
	cmd.Flags().BoolVar(&in.isForAll, "all", false, "install for every client that is found")
	cmd.Flags().BoolVar(&in.dryRun, "dry-run", false, "show the change, and make none")
	cmd.Flags().BoolVar(&in.failOpen, "fail-open", false, "let a tool call go ahead if it cannot be recorded")
	addScanFlag(cmd, &in.scan)
	addLogEventsFlag(cmd, &in.logEvents,
		"`on|off`: send the client's log events to the server, or leave them to you (default on where that is safe)")
	return cmd
}

// chooseAgents returns the one client that is meant, or all that are found.
func (in installation) chooseAgents(c *call, settings settingsFlags) ([]hookconfig.Agent, error) {
	agents, err := settings.agents(c.args)
	switch {
	case err != nil:
		return nil, err
	case !in.isForAll && !hasOwnSettings(agents[0]) && (in.gateway.isSet || in.logEvents == doctor.LogEventsOn):
		return nil, usage(fmt.Errorf("--gateway and --log-events set up only Claude Code and Codex, and not %s", agents[0].Title))
	case !in.isForAll:
		return agents[:1], nil
	case len(c.args) > 0 || settings.file != "":
		return nil, usage(errors.New("--all is for every client, so it takes no client's name and no --file"))
	}
	var present []hookconfig.Agent
	var missing []string
	for _, agent := range hookconfig.Agents() {
		switch {
		case !agent.IsPresent():
			missing = append(missing, agent.Title)
		case slices.Contains(agent.Scopes, settings.scope):
			present = append(present, agent)
		default:
			c.say("Warning: %s has no scope %s, so it gets no hooks.", agent.Title, settings.scope)
		}
	}
	if present == nil {
		return nil, fmt.Errorf("no client with the scope %s is on the PATH or has a folder in this home; "+
			"name one, as in `deedlog hook install gemini`", settings.scope)
	}
	if missing != nil {
		c.say("Not found: %s.", strings.Join(missing, ", "))
	}
	return present, nil
}

// hasOwnSettings reports whether install can also set up the client's log events and its way through the gateway.
func hasOwnSettings(agent hookconfig.Agent) bool { return usualGateways[agent.Name] != nil }

// runFor goes on after a client that fails, so that the others are recorded.
func (in installation) runFor(c *call, agents []hookconfig.Agent, settings settingsFlags) error {
	in.agent = agents[0]
	in.place = settings.placeToInstall(in.agent)
	program, where, err := in.prepare(c)
	if err != nil {
		return err
	}
	var failures []error
	hasSaved := false
	for _, in.agent = range agents {
		in.place = settings.placeToInstall(in.agent)
		in.setCommands(c, program, where)
		saved, err := in.run(c)
		failures = append(failures, err)
		hasSaved = hasSaved || saved
	}
	if hasSaved {
		in.sayWhatIsNext(c)
	}
	return errors.Join(failures...)
}

// prepare checks that the hooks would work. It returns their program, and the arguments by which they find their ledger.
func (in installation) prepare(c *call) (program string, where []string, err error) {
	if in.logEvents != "" && c.server == "" {
		return "", nil, usage(errors.New("--log-events is for --server"))
	}
	if err := in.checkGatewayFlags(c); err != nil {
		return "", nil, usage(err)
	}
	program, err = hookconfig.Program()
	if err != nil {
		return "", nil, err
	}
	where, err = ledgerArgs(c, in.place.Scope, in.dryRun)
	return program, where, err
}

// setCommands puts the command lines together.
func (in *installation) setCommands(c *call, program string, where []string) {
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
	if in.logEvents != "" && hasOwnSettings(in.agent) {
		in.hook = append(in.hook, "--log-events", in.logEvents)
	}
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

func (in installation) run(c *call) (saved bool, err error) {
	edits, err := in.edits(c)
	if err != nil {
		return false, fmt.Errorf("%w\nNo settings of %s were changed. Mend that, and run this again", err, in.agent.Title)
	}
	edits = changing(edits)
	if len(edits) == 0 {
		return false, c.result(settingsChange{File: in.place.Path}, "%s has these hooks already.", in.place.Path)
	}
	if err := save(c, edits, in.dryRun, in.place.Path, "Added the hooks to"); err != nil || in.dryRun {
		return false, err
	}
	c.say("%s.", in.agent.FirstUse)
	if in.gateway.isSet && !hasOwnSettings(in.agent) {
		c.say("Warning: --gateway does not set up %s.", in.agent.Title)
	}
	return true, nil
}

func (in installation) sayWhatIsNext(c *call) {
	if in.place.Scope == hookconfig.Project {
		c.say("Warning: the hooks have this host's paths. If you commit the file, others need the same ones.")
	}
	if in.place.Scope == hookconfig.Managed {
		c.say("Next, for each account that runs agents, since it must be able to run this program " +
			"and write to the ledger: sudo deedlog doctor --account NAME")
	} else {
		c.say("Next: deedlog doctor")
	}
}

// namesLedger reports whether the user chose the ledger's folder.
func (c *call) namesLedger() bool {
	return c.cmd.Flags().Changed("dir") || os.Getenv("DEEDLOG_DIR") != ""
}
