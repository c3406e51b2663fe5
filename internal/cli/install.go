package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/doctor"
	"github.com/deedlog/deedlog/internal/hookconfig"
	"github.com/deedlog/deedlog/internal/usertext"
)

// settingsFlags choose among a client's settings files.
type settingsFlags struct{ scope, file string }

func (s *settingsFlags) add(cmd *cobra.Command, byDefault string) {
	cmd.Flags().Var(nonEmpty(&s.scope), "scope", "the settings' `SCOPE`: user, project, local or managed (default "+byDefault+")")
	cmd.Flags().Var(nonEmpty(&s.file), "file", "use this settings `FILE` in place of the scope's own")
	cmd.Args, cmd.ValidArgs = command.Args(0, 1, ""), []string{"claude", "codex"}
}

// agents returns the client that the argument names, or else all that have the scope.
func (s settingsFlags) agents(args []string) ([]hookconfig.Agent, error) {
	agents := hookconfig.Agents()
	if len(args) == 1 {
		if agents = slices.DeleteFunc(agents, func(a hookconfig.Agent) bool { return a.Name != args[0] }); len(agents) == 0 {
			return nil, usage(fmt.Errorf("%q is not a client with hooks: use claude or codex", args[0]))
		}
	}
	if s.scope == "" {
		return agents, nil
	}
	if _, err := agents[0].Path(s.scope); err != nil {
		return nil, usage(err)
	}
	return slices.DeleteFunc(agents, func(a hookconfig.Agent) bool { return !slices.Contains(a.Scopes, s.scope) }), nil
}

// places returns the chosen files of a client, or all of them if none was chosen.
func (s settingsFlags) places(a hookconfig.Agent) []hookconfig.Place {
	switch {
	case s.file != "":
		return []hookconfig.Place{{Scope: s.scope, Path: s.file}}
	case s.scope == "":
		return a.Places()
	case s.scope == hookconfig.Managed:
		return slices.DeleteFunc(a.Places(), func(p hookconfig.Place) bool { return p.Scope != s.scope })
	}
	path, _ := a.Path(s.scope) // agents has tried it
	return []hookconfig.Place{{Scope: s.scope, Path: path}}
}

func (g *globals) installCommand() *cobra.Command {
	var settings settingsFlags
	var dryRun, failOpen bool
	cmd := &cobra.Command{
		Use:   "install [claude | codex]",
		Short: "Add deedlog's hooks to a client's settings",
		Long: `Add deedlog's hooks to the settings of Claude Code, or of Codex. The rest of the file
stays as it is, and running it again changes nothing.

From then on a tool call that cannot be recorded is blocked.

With --server, the token is kept in a private file, and Claude Code also sends its log
events there, which say who approved each call.`,
		Example: "  deedlog hook install --dry-run\n  deedlog hook install codex --scope project\n  deedlog hook install --server https://deedlog.example.com --token-file ana.token --spool",
		RunE: g.run(func(c *call) error {
			if settings.scope == "" {
				settings.scope = hookconfig.User
			}
			agents, err := settings.agents(c.args)
			if err != nil {
				return err
			}
			program, err := hookconfig.Program()
			if err != nil {
				return err
			}
			where, err := ledgerArgs(c, settings.scope, dryRun)
			if err != nil {
				return err
			}
			argv := append([]string{program, "hook", agents[0].Name, "--tenant", c.tenant, "--timeout", hookconfig.Patience.String()}, where...)
			if c.spool {
				argv = append(argv, "--spool")
			}
			if failOpen {
				argv = append(argv, "--fail-open")
			}
			helper := append([]string{program, "token", "header", "--tenant", c.tenant}, where...)
			return install(c, agents[0], settings.places(agents[0])[0], argv, helper, dryRun)
		}),
	}
	settings.add(cmd, "user")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and make none")
	cmd.Flags().BoolVar(&failOpen, "fail-open", false, "let a tool call go ahead if it cannot be recorded")
	return cmd
}

// ledgerArgs returns the arguments by which a hook finds its ledger, once that is known to work.
func ledgerArgs(c *call, scope string, dryRun bool) ([]string, error) {
	if c.server != "" {
		return serverArgs(c, scope, dryRun)
	}
	if c.db != "" {
		return nil, usage(errors.New("hooks are not installed for --db, since agents would hold the database's password and the keys; run `deedlog serve`, and give --server"))
	}
	if scope == hookconfig.Managed && !c.namesLedger() {
		c.say("Warning: with no --dir each account records to its own default ledger, and is blocked until it has run `deedlog init`.")
		return nil, nil
	}
	if err := c.open(); err != nil {
		return nil, err
	}
	if err := errors.Join(c.ledger.Probe(c.ctx, c.tenant), c.ledger.Close()); err != nil {
		return nil, fmt.Errorf("no hook was installed, because it would block every tool call: %w", err)
	}
	dir, err := filepath.Abs(c.dir)
	return []string{"--dir", dir}, err
}

func install(c *call, agent hookconfig.Agent, place hookconfig.Place, argv, helper []string, dryRun bool) error {
	file, err := hookconfig.Load(place.Path)
	if err == nil {
		err = errors.Join(file.Install(agent, argv), setTelemetry(c, agent, file, helper))
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed. Mend the file, and run this again", err)
	}
	if slices.ContainsFunc(file.Installed(agent), func(h hookconfig.Installed) bool { return h.Form == hookconfig.Compound }) {
		c.say("Warning: %s also has a command of your own that runs deedlog, so some events may be recorded twice.", file.Path)
	}
	if file.Diff() == "" {
		return c.result(settingsChange{File: file.Path}, "%s has these hooks already.", file.Path)
	}
	if err := save(c, file, place, dryRun, "Added the hooks to"); err != nil || dryRun {
		return err
	}
	if place.Scope == hookconfig.Project {
		c.say("Warning: the hooks have this host's paths. If you commit the file, others need the same ones.")
	}
	c.say("%s.", doctor.FirstUse(agent))
	if place.Scope == hookconfig.Managed {
		c.say("Next, for each account that runs agents, since it must be able to run this program and write to the ledger: sudo deedlog doctor --account NAME")
	} else {
		c.say("Next: deedlog doctor")
	}
	return nil
}

type settingsChange struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	Diff    string `json:"diff,omitzero"` // only for a dry run, since settings may hold secrets
}

func save(c *call, file *hookconfig.File, place hookconfig.Place, dryRun bool, did string) error {
	switch {
	case dryRun && c.json:
		return c.result(settingsChange{File: file.Path, Diff: file.Diff()}, "")
	case dryRun:
		for line := range strings.Lines(file.Diff()) {
			fmt.Fprintln(c.cmd.OutOrStdout(), usertext.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
		return nil
	}
	if err := file.Save(place.Scope == hookconfig.Managed); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s was not changed: %w\nManaged settings take an administrator, as with sudo", file.Path, err)
	} else if err != nil {
		return fmt.Errorf("%s was not changed: %w", file.Path, err)
	}
	return c.result(settingsChange{File: file.Path, Changed: true}, "%s %s.", did, file.Path)
}

func (g *globals) uninstallCommand() *cobra.Command {
	var settings settingsFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "uninstall [claude | codex]",
		Short: "Remove deedlog's hooks from the clients' settings",
		Long: `Remove deedlog's hooks, and nothing else, from your settings and those of the project
in the working folder. Managed settings take --scope managed. It needs no ledger.`,
		RunE: g.run(func(c *call) error {
			agents, err := settings.agents(c.args)
			if err != nil {
				return err
			}
			return uninstall(c, agents, settings, dryRun)
		}),
	}
	settings.add(cmd, "all but managed")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and make none")
	return cmd
}

// uninstall goes on after a bad file, since the hook that blocks may be in another.
func uninstall(c *call, agents []hookconfig.Agent, settings settingsFlags, dryRun bool) error {
	var failures []error
	found := false
	for _, agent := range agents {
		for _, place := range settings.places(agent) {
			kept := place.Scope == hookconfig.Managed && settings.scope == ""
			file, err := hookconfig.Load(place.Path)
			switch {
			case err != nil && kept, err == nil && len(file.Installed(agent)) == 0 && !file.HasTelemetry():
				continue
			case err == nil && kept:
				c.say("Warning: %s keeps its hooks; an administrator can remove them with --scope managed.", place.Path)
			case err == nil:
				if file.Uninstall(agent); file.Diff() != "" {
					err = save(c, file, place, dryRun, "Removed the hooks from")
				}
				if len(file.Installed(agent)) > 0 {
					c.say("Warning: %s keeps a command of your own that runs deedlog among other things; edit that by hand.", place.Path)
				}
			}
			found, failures = true, append(failures, err)
		}
	}
	if !found {
		c.say("No hook of deedlog's is installed. For a project's, run this in the project's folder.")
	}
	return errors.Join(failures...)
}

// namesLedger reports whether the user chose the ledger's folder.
func (c *call) namesLedger() bool {
	return c.cmd.Flags().Changed("dir") || os.Getenv("DEEDLOG_DIR") != ""
}
