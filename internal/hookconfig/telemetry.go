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

// OtherTelemetry says where telemetry of the user's own is set up, or "". Log events
// have one destination, and the helper's headers go to every one.
func (a Agent) OtherTelemetry(edited *File) string {
	files := []*File{edited}
	for _, place := range a.Places() {
		if f, err := Load(place.Path); err == nil {
			files = append(files, f)
		}
	}
	for _, f := range files {
		ours := f.HasTelemetry()
		if member(f.root(), headersHelper) != nil && !ours {
			return f.Path + " sets " + headersHelper
		}
		if env, ok := valueOf(member(f.root(), "env")).(*hujson.Object); ok {
			for _, m := range env.Members {
				if name := nameOf(m); exportsTelemetry(name) && (!ours || !isTelemetry(name)) && source.As[string](m.Value.Pack()) != "none" {
					return f.Path + " sets " + name
				}
			}
		}
	}
	// An agent that runs this has the variables of its settings, and so maybe deedlog's own.
	inherited := slices.ContainsFunc(files, (*File).HasTelemetry)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); exportsTelemetry(name) && value != "" && value != "none" && (!inherited || !isTelemetry(name)) {
			return "your environment sets " + name
		}
	}
	return ""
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
