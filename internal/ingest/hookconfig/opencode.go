package hookconfig

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

const (
	pluginFile          = "plugins/deedlog.js"
	openCodeProjectFile = ".opencode/" + pluginFile
)

func openCodeDialect() dialect {
	return dialect{
		Events:      []string{"tool.execute.before", "tool.execute.after", "chat.message", "chat.params", "event", "dispose"},
		GateEvent:   "tool.execute.before",
		Scopes:      []string{User, Project, Managed},
		FirstUse:    "OpenCode loads the plugin once it is restarted",
		programs:    []string{"opencode"},
		folder:      openCodeFolder,
		userFile:    pluginFile,
		projectFile: openCodeProjectFile,
		managedPath: openCodeManagedPath,
		filesOf:     openCodeFiles,
	}
}

// openCodeFolder is the same on every system.
func openCodeFolder(Agent) (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode"), err
}

func openCodeManagedPath(system string) string {
	switch system {
	case "darwin":
		return "/Library/Application Support/opencode/deedlog.js"
	case "windows":
		return `C:\ProgramData\opencode\deedlog.js`
	}
	return "/etc/opencode/deedlog.js"
}

func openCodeFiles(p Place) []string {
	if p.Scope == Project {
		return p.withCopiesIn(foldersAbove(), openCodeProjectFile)
	}
	return []string{p.Path}
}

// A PluginList is OpenCode's managed settings. OpenCode looks for no plugin beside them, so they must list deedlog's.
type PluginList struct {
	*File
	entry string
}

// NeedsListing reports whether the client loads a place's file only if a [PluginList] has it.
func (a Agent) NeedsListing(p Place) bool { return a.commands == nil && p.Scope == Managed }

// LoadPluginList reads the settings beside a managed plugin.
func LoadPluginList(pluginPath string) (PluginList, error) {
	absolute, err := filepath.Abs(pluginPath)
	if err != nil {
		return PluginList{}, err
	}
	file, err := load(filepath.Join(filepath.Dir(absolute), "opencode.json"), withCommentsAndCommas)
	entry := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	return PluginList{file, entry.String()}, err
}

// HasPlugin reports whether deedlog's is listed.
func (l PluginList) HasPlugin() bool { return l.Lists("plugin", l.entry) }

// Add lists deedlog's plugin.
func (l PluginList) Add() error {
	if l.HasPlugin() {
		return nil
	}
	plugins, ok := l.layout.ensure(l.root(), 0, "plugin", new(hujson.Array)).(*hujson.Array)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "plugin" is not a list`, l.Path)
	}
	return l.layout.push(plugins, 1, l.entry)
}

// Drop takes it off the list.
func (l PluginList) Drop() {
	if !l.HasPlugin() {
		return
	}
	isOurs := func(v *hujson.Value) bool { return source.As[string](plainJSON(*v)) == l.entry }
	dropMembers(&l.doc, func(name string, plugins *hujson.Value) bool {
		return name == "plugin" && dropElements(plugins, isOurs)
	})
}
