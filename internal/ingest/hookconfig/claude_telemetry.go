package hookconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/api"
)

// Claude Code's log events say who approved a call. This file sends them to the server.
//
// The token gets there in one of two ways. A headers helper keeps it out of the settings, but Claude
// Code gives a helper's headers to every collector. A header in the settings is for logs alone.

const (
	headersHelper = "otelHeadersHelper"

	enableTelemetry = "CLAUDE_CODE_ENABLE_TELEMETRY"
	logsExporter    = "OTEL_LOGS_EXPORTER"
	logsProtocol    = "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL"
	logsEndpoint    = "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"
	logsHeaders     = "OTEL_EXPORTER_OTLP_LOGS_HEADERS"
	detailEndpoint  = "BETA_TRACING_ENDPOINT"
	sharedHeaders   = "OTEL_EXPORTER_OTLP_HEADERS"

	// tokenHeader starts the value of logsHeaders. Another collector's Authorization would replace ours.
	tokenHeader = api.HeaderToken + "="
)

// LogsEndpoint returns the URL at which a server takes log events.
func LogsEndpoint(server string) string { return server + "/v1/logs" }

// HasOurHelper reports whether the headers helper is deedlog's.
func (env Environment) HasOurHelper() bool {
	return strings.Contains(env[headersHelper].Value, " token header --tenant ")
}

// LogsToken returns the token that deedlog has put into the settings, or "".
func (env Environment) LogsToken() string {
	token, isOurs := strings.CutPrefix(env[logsHeaders].Value, tokenHeader)
	if !isOurs {
		return ""
	}
	return token
}

// exports reports whether a signal, such as LOGS, is sent by OTLP.
func (env Environment) exports(signal string) bool {
	for exporter := range strings.SplitSeq(env["OTEL_"+signal+"_EXPORTER"].Value, ",") {
		if strings.TrimSpace(exporter) == "otlp" {
			return true
		}
	}
	return false
}

// endpointVariable names the variable that says where a signal goes.
func (env Environment) endpointVariable(signal string) string {
	for _, name := range []string{"OTEL_EXPORTER_OTLP_" + signal + "_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"} {
		if env[name].Value != "" {
			return name
		}
	}
	return "OTEL_" + signal + "_EXPORTER"
}

func (env Environment) goesTo(signal, server string) bool {
	endpoint := strings.TrimSpace(env[env.endpointVariable(signal)].Value)
	return strings.HasPrefix(endpoint+"/", server+"/")
}

// OtherCollector says what sends telemetry elsewhere than to the server, or "".
func (env Environment) OtherCollector(server string) string {
	for _, signal := range []string{"LOGS", "METRICS", "TRACES"} {
		if env.exports(signal) && !env.goesTo(signal, server) {
			cause := env.Says(env.endpointVariable(signal))
			return fmt.Sprintf("%s, which sends %s to another collector", cause, strings.ToLower(signal))
		}
	}
	return ""
}

// IsTelemetryOn reports whether Claude Code would export anything.
func (env Environment) IsTelemetryOn() bool { return env.IsOn(enableTelemetry) }

// SendsLogsTo reports whether log events are on, and addressed to the server.
func (env Environment) SendsLogsTo(server string) bool {
	return env.IsTelemetryOn() && env.exports("LOGS") && env.goesTo("LOGS", server) && !env.tracesInDetail()
}

// LogsGoElsewhere reports whether log events are on, and their exporter is addressed to another collector.
func (env Environment) LogsGoElsewhere(server string) bool {
	return env.IsTelemetryOn() && env.exports("LOGS") && !env.goesTo("LOGS", server)
}

// tracesInDetail reports whether a mode is on that has its own exporter for log events.
func (env Environment) tracesInDetail() bool {
	return env.IsOn("ENABLE_BETA_TRACING_DETAILED") && env[detailEndpoint].Value != ""
}

// HasHeaders reports whether log events get any headers, without which they have no token.
func (env Environment) HasHeaders() bool {
	return env[headersHelper].Value+env[logsHeaders].Value+env[sharedHeaders].Value != ""
}

// LogsAreTaken says what has turned log events off or sends them elsewhere, or "". Claude Code
// has one exporter for them.
func (env Environment) LogsAreTaken(server string) string {
	switch {
	case env[enableTelemetry].Value != "" && !env.IsTelemetryOn():
		return env[enableTelemetry].Where + " turns them off with " + enableTelemetry
	case env[logsExporter].Value != "" && !env.exports("LOGS"):
		return env[logsExporter].Where + " turns them off with " + logsExporter
	case env.tracesInDetail():
		return env.Says(detailEndpoint) + ", which sends them to another collector"
	case (env.exports("LOGS") || env[logsEndpoint].Value != "") && !env.goesTo("LOGS", server):
		return env.Says(env.endpointVariable("LOGS")) + ", which sends them to another collector"
	}
	return ""
}

// HelperIsUnsafe says why a headers helper must not carry the token, or "".
func (env Environment) HelperIsUnsafe(server string) string {
	switch {
	case env.OtherCollector(server) != "":
		return env.OtherCollector(server) + ", and a headers helper would give that collector the token too"
	case env[headersHelper].Value != "" && !env.HasOurHelper():
		return env.Says(headersHelper) + ", of which there can be only one"
	case env[sharedHeaders].Value != "":
		return env.Says(sharedHeaders) + ", and the server would get those headers too"
	}
	return ""
}

// ContentSwitches lists the variables that put content into log events.
func (env Environment) ContentSwitches() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		isOff := slices.Contains([]string{"", "0", "false"}, env[name].Value)
		if strings.HasPrefix(name, "OTEL_LOG_") && name != "OTEL_LOG_LEVEL" && !isOff {
			names = append(names, name)
		}
	}
	return names
}

// OthersEnvironment returns what Claude Code would see of everything but deedlog's own
// telemetry, with edited in place of its stored version.
func (a Agent) OthersEnvironment(edited *File) Environment {
	files := []*File{edited}
	for _, place := range a.Places() {
		if f, err := Load(place.Path); err == nil && !isSameFile(f.Path, edited.Path) {
			files = append(files, f)
		}
	}
	env := EnvironmentOf()
	// An agent that runs this has the variables of its settings, and so maybe deedlog's own.
	for _, f := range files {
		for _, name := range f.ourVariables() {
			if env[name].Value == f.variables()[name] {
				delete(env, name)
			}
		}
	}
	for _, f := range files {
		ours := f.ourVariables()
		for name, value := range f.variables() {
			if !slices.Contains(ours, name) {
				env[name] = Variable{value, f.Path}
			}
		}
	}
	return env
}

// ourVariables names what deedlog has set in the file.
func (f *File) ourVariables() []string {
	env := Environment{}
	for name, value := range f.variables() {
		env[name] = Variable{Value: value}
	}
	var names []string
	if env.HasOurHelper() {
		names = append(names, headersHelper)
	}
	if env.LogsToken() != "" {
		names = append(names, logsHeaders)
	}
	if names == nil {
		return nil
	}
	names = append(names, logsExporter, logsProtocol, logsEndpoint)
	// The user's own exporters need the main switch too.
	others := EnvironmentOf(f)
	if others["OTEL_METRICS_EXPORTER"].Value+others["OTEL_TRACES_EXPORTER"].Value == "" {
		names = append(names, enableTelemetry)
	}
	return names
}

// HasTelemetry reports whether deedlog has turned log events on in the file.
func (f *File) HasTelemetry() bool { return f.ourVariables() != nil }

// HoldsToken reports whether deedlog has put the token into the file.
func (f *File) HoldsToken() bool {
	g, _ := f.Gateway()
	return g.Token != "" || slices.Contains(f.ourVariables(), logsHeaders)
}

// SendLogsWithHelper sends log events to a server, with the headers that a command prints.
func (f *File) SendLogsWithHelper(a Agent, server string, helper []string) error {
	if err := f.sendLogs(server); err != nil {
		return err
	}
	f.set(f.root(), 0, headersHelper, a.commandLine(helper))
	if slices.Contains(f.ourVariables(), logsHeaders) {
		f.dropVariables(logsHeaders)
	}
	return nil
}

// commandLine writes a helper's command for the system's shell.
func (a Agent) commandLine(argv []string) string {
	if a.Windows {
		return windowsCommand(argv)
	}
	return unixCommand(argv)
}

// SendLogsWithToken sends log events to a server with a token, which it puts into the file.
func (f *File) SendLogsWithToken(server, token string) error {
	if slices.Contains(f.ourVariables(), headersHelper) {
		f.dropVariables(headersHelper)
	}
	return f.sendLogs(server, [2]string{logsHeaders, tokenHeader + token})
}

// sendLogs leaves out OTEL_LOG_TOOL_DETAILS, with which commands would be sent in clear.
func (f *File) sendLogs(server string, more ...[2]string) error {
	env, ok := f.layout.ensure(f.root(), 0, "env", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return fmt.Errorf(`%s cannot be used: its "env" is not an object`, f.Path)
	}
	variables := [][2]string{
		{enableTelemetry, "1"},
		{logsExporter, "otlp"},
		{logsProtocol, "http/protobuf"},
		{logsEndpoint, LogsEndpoint(server)},
	}
	for _, variable := range append(variables, more...) {
		f.set(env, 1, variable[0], variable[1])
	}
	return nil
}

// set leaves a member that has the value already as it is written.
func (f *File) set(o *hujson.Object, depth int, name, value string) {
	f.layout.ensure(o, depth, name, hujson.String(value))
	if present := member(o, name); textOf(*present) != value {
		present.Value = hujson.String(value)
	}
}

// DropTelemetry turns deedlog's log events off, and leaves any other telemetry on.
func (f *File) DropTelemetry() { f.dropVariables(f.ourVariables()...) }

func (f *File) dropVariables(names ...string) {
	isDropped := func(name string, _ *hujson.Value) bool { return slices.Contains(names, name) }
	dropMembers(&f.doc, func(name string, value *hujson.Value) bool {
		if name == "env" {
			return dropMembers(value, isDropped)
		}
		return (name == headersHelper || name == keyHelper) && isDropped(name, value)
	})
}
