package hookconfig

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/source"
)

//go:embed plugin/deedlog.js
var pluginText string

// The plugin has its settings on one line, which starts so.
const pluginSettingsStart = "const settings = "

// pluginSettings are what the plugin's script is told.
type pluginSettings struct {
	Hook    []string `json:"hook"`
	Seconds int      `json:"seconds"`
	WayOut  string   `json:"wayOut"`
}

// A Plugin is the script by which OpenCode runs deedlog's hook. All of the file is deedlog's.
type Plugin struct {
	stored
	after   []byte
	removes bool
}

func loadPlugin(path string) (*Plugin, error) {
	file, err := readStored(path)
	return &Plugin{stored: file, after: file.before}, err
}

func settingsLine() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^` + pluginSettingsStart + `([^;]*|.*);\r?$`)
}

func pluginFor(argv []string) ([]byte, error) {
	where := "~/.config/opencode/plugins, from .opencode/plugins or from the managed settings"
	settings, err := json.Marshal(pluginSettings{Hook: argv, Seconds: gateSeconds, WayOut: wayOut(where)})
	if err != nil {
		return nil, fmt.Errorf("the command cannot be written as JSON: %w", err)
	}
	return []byte(settingsLine().ReplaceAllLiteralString(pluginText, pluginSettingsStart+string(settings)+";")), nil
}

// hook returns the command that the plugin runs, or nil.
func (p *Plugin) hook() []string {
	match := settingsLine().FindSubmatch(p.after)
	if match == nil || p.removes {
		return nil
	}
	return source.As[pluginSettings](match[1]).Hook
}

// Installed has a hook for each event that the plugin takes.
func (p *Plugin) Installed(a Agent) (all []Installed) {
	argv := p.hook()
	if a.programIn(argv) != 0 {
		return nil
	}
	current, _ := pluginFor(argv) // it has been read from JSON
	// Git may have changed the ends of its lines.
	isCurrent := bytes.Equal(bytes.ReplaceAll(p.after, []byte("\r\n"), []byte("\n")), current)
	for _, event := range a.Events {
		all = append(all, Installed{Event: event, Argv: slices.Clone(argv), Form: Plain, Timeout: gateSeconds * time.Second, Current: isCurrent})
	}
	return all
}

// HasOurs also knows a plugin whose settings are damaged, by its first line.
func (p *Plugin) HasOurs(a Agent) bool {
	firstLine, _, _ := strings.Cut(pluginText, "\n")
	return len(p.Installed(a)) > 0 || !p.removes && bytes.HasPrefix(p.after, []byte(firstLine))
}

// Flaw is always "". Only OpenCode can tell whether a script loads.
func (*Plugin) Flaw(Agent) string { return "" }

// Install writes the plugin for a command.
func (p *Plugin) Install(a Agent, argv []string) (err error) {
	if len(bytes.TrimSpace(p.before)) > 0 && !p.HasOurs(a) {
		return fmt.Errorf("%s is not deedlog's plugin, and would be lost; rename it", p.Path)
	}
	p.after, err = pluginFor(argv)
	return err
}

// Uninstall removes the file.
func (p *Plugin) Uninstall(Agent) { p.after, p.removes = nil, true }

// Edit returns the change so far.
func (p *Plugin) Edit() Edit { return Edit{stored: p.stored, after: p.after, removes: p.removes} }
