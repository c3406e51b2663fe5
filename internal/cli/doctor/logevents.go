package doctor

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
)

// The values of [Command.LogEvents].
const (
	LogEventsOn  = "on"
	LogEventsOff = "off"
)

// NoClaudeApprovals says why Claude Code's log events do not reach a server, and what to do.
func NoClaudeApprovals(env hookconfig.Environment, server string) string {
	const start = "approvals are not recorded, because Claude Code's log events do not go to the server"
	if why := env.LogsAreTaken(server); why != "" {
		return fmt.Sprintf("%s: %s. Undo that and install the hooks again. Or install them with --log-events off, "+
			"if you do without approvals or your collector forwards logs to %s",
			start, why, hookconfig.LogsEndpoint(server))
	}
	if why := env.HelperIsUnsafe(server); why != "" {
		return fmt.Sprintf("%s: %s. Install the hooks with --log-events on, which puts the token into your own settings, "+
			"for log events alone, or with --log-events off to do without", start, why)
	}
	return start + ". Install the hooks again, or with --log-events off to do without"
}

// NoApprovalsInProject says what is missing if Claude Code has only a project's hooks.
const NoApprovalsInProject = "Claude Code does not let a project's settings turn its log events on, " +
	"so these hooks record no approvals. " +
	"Install them with --scope user, or with --log-events off to do without"

// NoCodexApprovals says what is missing while Codex's log events are off, as they are by default.
const NoCodexApprovals = "who approved a call is not recorded, because Codex's log events are off. " +
	"They would send each tool's arguments to the server in clear, " +
	"and put the token into your config.toml. " +
	"To accept that, install the hooks with --scope user --log-events on"

// logEvents checks that a client's log events, which say who approved a call, reach its hooks' server.
func (d *doctor) logEvents(s *setup, command Command) {
	if s.own.logEvents == nil {
		return
	}
	if command.LogEvents == LogEventsOff {
		d.find(Warning, s.Name, "its hooks have --log-events off, "+
			"so approvals are recorded only if your collector forwards its log events")
		return
	}
	s.own.logEvents(d, s, command)
}

func (d *doctor) claudeLogEvents(s *setup, command Command) {
	env := s.environment()
	if env.LogsToken() != "" && env.LogsGoElsewhere(command.Server) {
		d.findBesideCalls(s.Name, "the token in its settings may have gone to another collector with its log events: %s. "+
			"Revoke the token, and install the hooks with a new one", env.LogsAreTaken(command.Server))
	}
	onlyInProject := !slices.ContainsFunc(s.files, func(file settings) bool {
		return len(file.hooks) > 0 && !file.InProject()
	})
	isOnOutsideProject := s.environmentOutsideProject().SendsLogsTo(command.Server)
	if onlyInProject && !isOnOutsideProject {
		d.findBesideCalls(s.Name, "%s", NoApprovalsInProject)
		return
	}
	// deedlog's helper then withholds the token.
	isWithheld := env.HasOurHelper() && env.OtherCollector(command.Server) != ""
	isOn := env.SendsLogsTo(command.Server) && isOnOutsideProject
	if !isOn || !env.HasHeaders() || isWithheld {
		d.findBesideCalls(s.Name, "%s", NoClaudeApprovals(env, command.Server))
		return
	}
	if command.CA != "" && env["NODE_EXTRA_CA_CERTS"].Value == "" {
		d.find(Warning, s.Name, "its log events, and so approvals, reach the server only if it trusts that certificate; "+
			"set NODE_EXTRA_CA_CERTS to %s", command.CA)
	}
	d.logsToken(s, command, env.LogsToken())
}

func (d *doctor) codexLogEvents(s *setup, command Command) {
	config, err := s.userConfig()
	if err != nil {
		d.findBesideCalls(s.Name, "%v", err)
		return
	}
	endpoint, token, _ := config.LogExporter()
	switch {
	case endpoint == hookconfig.LogsEndpoint(command.Server):
		d.logsToken(s, command, token)
	case command.LogEvents == LogEventsOn:
		d.findBesideCalls(s.Name, "approvals are not recorded, because its config.toml "+
			"no longer sends log events to the server; install the hooks again")
	default:
		d.find(Warning, s.Name, "%s", NoCodexApprovals)
	}
}

// logsToken compares the token that settings hold for log events, if they hold one, with the hooks'.
func (d *doctor) logsToken(s *setup, command Command, token string) {
	connection, err := d.Connect(command.Target)
	if err != nil {
		return // the server's check says why
	}
	if token != "" && token != connection.Token {
		d.findBesideCalls(s.Name, "its log events have another token than its hooks, "+
			"so approvals may be lost; install the hooks again")
		return
	}
	d.find(OK, s.Name, "its log events, which say who approved each call, are set to go to the server")
}
