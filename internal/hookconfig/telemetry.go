package hookconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

const headersHelper = "otelHeadersHelper"

// telemetry is the environment that sends log events, and nothing else, to an endpoint.
// It leaves out OTEL_LOG_TOOL_DETAILS, with which commands would be sent in clear.
func telemetry(endpoint string) [][2]string {
	return [][2]string{
		{"CLAUDE_CODE_ENABLE_TELEMETRY", "1"}, {"OTEL_LOGS_EXPORTER", "otlp"},
		{"OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/protobuf"}, {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", endpoint},
	}
}

func isTelemetry(name string) bool {
	return slices.ContainsFunc(telemetry(""), func(setting [2]string) bool { return setting[0] == name })
}

// HasLogEvents reports whether the client can be set to send them.
func (a Agent) HasLogEvents() bool { return a.Name == "claude" }

// HasTelemetry reports whether [File.SetTelemetry] has been applied to the file.
func (f *File) HasTelemetry() bool {
	helper := member(f.root(), headersHelper)
	return helper != nil && strings.Contains(source.As[string](helper.Pack()), " token header --tenant ")
}

func exportsTelemetry(name string) bool {
	return strings.HasPrefix(name, "OTEL_EXPORTER_OTLP_") || strings.HasPrefix(name, "OTEL_") && strings.HasSuffix(name, "_EXPORTER")
}

// A setting is a variable that the client would see, and where it is set.
type setting struct{ name, value, where string }

// othersSettings lists the variables and the helper that are not deedlog's own.
func (a Agent) othersSettings(edited *File) (all []setting) {
	files := []*File{edited}
	for _, place := range a.Places() {
		if f, err := Load(place.Path); err == nil {
			files = append(files, f)
		}
	}
	for _, f := range files {
		ours := f.HasTelemetry()
		if member(f.root(), headersHelper) != nil && !ours {
			all = append(all, setting{headersHelper, "set", f.Path})
		}
		if env, ok := valueOf(member(f.root(), "env")).(*hujson.Object); ok {
			for _, m := range env.Members {
				if name := nameOf(m); !ours || !isTelemetry(name) {
					all = append(all, setting{name, strings.Trim(strings.TrimSpace(string(m.Value.Pack())), `"`), f.Path})
				}
			}
		}
	}
	// An agent that runs this has the variables of its settings, and so maybe deedlog's own.
	inherited := slices.ContainsFunc(files, (*File).HasTelemetry)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); !inherited || !isTelemetry(name) {
			all = append(all, setting{name, value, "your environment"})
		}
	}
	return all
}

// TelemetryConflicts says why log events must not be turned on, or "": the user has
// turned them off, or has a collector, to which the helper's token would go too. It
// also lists the variables that would put content into them.
func (a Agent) TelemetryConflicts(edited *File) (why string, content []string) {
	for _, s := range a.othersSettings(edited) {
		switch off := slices.Contains([]string{"0", "false", "none"}, s.value); {
		case s.value == "":
		case off && isTelemetry(s.name):
			return s.where + " turns them off with " + s.name, nil
		case off:
		case s.name == headersHelper, exportsTelemetry(s.name):
			return s.where + " sets " + s.name + ", and the token would go to that collector too. Have it forward logs to the server", nil
		case strings.HasPrefix(s.name, "OTEL_LOG_") && s.name != "OTEL_LOG_LEVEL" && !slices.Contains(content, s.name):
			content = append(content, s.name)
		}
	}
	return "", content
}

// SetTelemetry sends log events to an endpoint, with the headers that a command prints.
func (f *File) SetTelemetry(endpoint string, helper []string) error {
	env, ok := f.layout.ensure(f.root(), 0, "env", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "env" is not an object`, f.Path)
	}
	set := func(o *hujson.Object, depth int, name, value string) {
		if f.layout.ensure(o, depth, name, hujson.String(value)); source.As[string](member(o, name).Pack()) != value {
			member(o, name).Value = hujson.String(value)
		}
	}
	for _, setting := range telemetry(endpoint) {
		set(env, 1, setting[0], setting[1])
	}
	set(f.root(), 0, headersHelper, shellquote.Join(helper...))
	return nil
}

// DropTelemetry undoes [File.SetTelemetry], and leaves any other telemetry on.
func (f *File) DropTelemetry() {
	if !f.HasTelemetry() {
		return
	}
	dropMembers(&f.doc, func(name string, value *hujson.Value) bool {
		env, ok := value.Value.(*hujson.Object)
		if name != "env" || !ok {
			return name == headersHelper
		}
		shared := slices.ContainsFunc(env.Members, func(m hujson.ObjectMember) bool { return exportsTelemetry(nameOf(m)) && !isTelemetry(nameOf(m)) })
		return dropMembers(value, func(name string, _ *hujson.Value) bool {
			return isTelemetry(name) && (exportsTelemetry(name) || !shared)
		})
	})
}
