package cli

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
)

// edits returns the change to the file of hooks, and to any file that goes with it.
func (in installation) edits(c *call) ([]hookconfig.Edit, error) {
	file, err := in.agent.Load(in.place.Path)
	if err != nil {
		return nil, err
	}
	if err := file.Install(in.agent, in.hook); err != nil {
		return nil, err
	}
	if flaw := file.Flaw(in.agent); flaw != "" {
		return nil, fmt.Errorf("%s would skip %s and the hooks in it: %s", in.agent.Title, in.place.Path, flaw)
	}
	isCompound := func(h hookconfig.Installed) bool { return h.Form == hookconfig.Compound }
	if slices.ContainsFunc(file.Installed(in.agent), isCompound) {
		c.say("Warning: %s also has a command of your own that runs deedlog, so some events may be recorded twice.", in.place.Path)
	}
	beside, err := in.editsBeside(c, file)
	if err != nil {
		return nil, err
	}
	edit := file.Edit()
	settings, isJSON := file.(*hookconfig.File)
	switch {
	case in.place.Scope == hookconfig.Managed:
		edit.Readers = hookconfig.Everyone
	case isJSON && settings.HoldsToken():
		edit.Readers = hookconfig.OnlyOwner
	}
	return append([]hookconfig.Edit{edit}, beside...), nil
}

// editsBeside adds what a client needs besides its hooks, and returns the changes that this makes to other files.
func (in installation) editsBeside(c *call, hooks hookconfig.Settings) ([]hookconfig.Edit, error) {
	file, _ := hooks.(*hookconfig.File) // a plugin is none
	switch {
	case in.agent.Name == source.Claude:
		return nil, in.editClaudeSettings(c, file)
	case in.agent.Name == source.Codex:
		return in.codexEdits(c)
	case in.agent.Name == source.Gemini && in.place.Scope == hookconfig.Managed:
		return nil, file.PinGeminiHooks()
	case in.agent.NeedsListing(in.place):
		return in.pluginListEdits()
	}
	return nil, nil
}

func (in installation) pluginListEdits() ([]hookconfig.Edit, error) {
	list, err := hookconfig.LoadPluginList(in.place.Path)
	if err != nil {
		return nil, err
	}
	if err := list.Add(); err != nil {
		return nil, err
	}
	edit := list.Edit()
	edit.Readers = hookconfig.Everyone
	return []hookconfig.Edit{edit}, nil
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
