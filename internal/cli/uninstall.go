package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

func (g *globals) uninstallCommand() *cobra.Command {
	var settings settingsFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "uninstall " + clientArg(),
		Short: "Remove deedlog's hooks from the clients' settings",
		Long: `Remove deedlog's hooks, and what was installed with them, from your settings and those of
the project in the working folder. Managed settings take --scope managed. It needs no ledger.`,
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
			if place.Scope == hookconfig.Managed && settings.scope == "" {
				if warnOfManagedHooks(c, agent, place) {
					found = true
				}
				continue
			}
			foundHere, err := uninstallFrom(c, agent, place, dryRun)
			found = found || foundHere || err != nil
			failures = append(failures, err)
		}
	}
	if !found {
		c.say("No hook of deedlog's is installed. For a project's, run this in the project's folder.")
	}
	removesAll := len(c.args) == 0 && settings == settingsFlags{}
	if removesAll && !dryRun {
		// It has file names, and no hook may be left to clear it away.
		failures = append(failures, os.RemoveAll(c.scanner().Folder))
	}
	return errors.Join(failures...)
}

func warnOfManagedHooks(c *call, agent hookconfig.Agent, place hookconfig.Place) (found bool) {
	file, err := agent.Load(place.Path)
	if err != nil || !file.HasOurs(agent) {
		return false
	}
	c.say("Warning: %s keeps its hooks; an administrator can remove them with --scope managed.", place.Path)
	return true
}

func uninstallFrom(c *call, agent hookconfig.Agent, place hookconfig.Place, dryRun bool) (found bool, err error) {
	file, err := agent.Load(place.Path)
	if err != nil {
		return false, err
	}
	var edits []hookconfig.Edit
	found = file.HasOurs(agent)
	if found {
		file.Uninstall(agent)
		edits = append(edits, file.Edit())
	}
	for _, path := range agent.TOMLBeside(place) {
		beside, err := hookconfig.LoadTOML(path)
		if err != nil {
			continue // the client does not start with a broken one, and says why
		}
		beside.DropOurs()
		edits = append(edits, beside.Edit())
	}
	if agent.NeedsListing(place) {
		list, err := hookconfig.LoadPluginList(place.Path)
		if err != nil {
			return found, err
		}
		list.Drop()
		edits = append(edits, list.Edit())
	}
	edits = changing(edits)
	if len(edits) > 0 {
		found = true
		err = save(c, edits, dryRun, place.Path, "Removed the hooks from")
	}
	if len(file.Installed(agent)) > 0 {
		c.say("Warning: %s keeps a command of your own that runs deedlog among other things; edit that by hand.", place.Path)
	}
	return found, err
}
