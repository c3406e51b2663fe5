package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// A client's log events say who approved each call, which no hook does. By default they are
// turned on only where that puts no token into a settings file and sends no content in clear.

// addLogEventsFlag adds the flag by which the user chooses otherwise. Hooks take it too, so
// that doctor finds the choice in the settings.
func addLogEventsFlag(cmd *cobra.Command, choice *string, usage string) {
	cmd.Flags().Var(checkedFlag{choice, func(value string) error {
		if value != doctor.LogEventsOn && value != doctor.LogEventsOff {
			return errors.New("use on or off")
		}
		return nil
	}}, "log-events", usage)
}

// setClaudeLogEvents has Claude Code send its log events to the server that its hooks use.
// With none it takes that back.
func (in installation) setClaudeLogEvents(c *call, file *hookconfig.File) error {
	if c.server == "" || in.logEvents == doctor.LogEventsOff {
		file.DropTelemetry()
		return nil
	}
	if in.place.InProject() {
		if in.logEvents == doctor.LogEventsOn {
			return errLogEventsNeedUserScope
		}
		file.DropTelemetry()
		c.say("Warning: %s.", doctor.NoApprovalsInProject)
		return nil
	}
	env := in.agent.OthersEnvironment(file)
	taken, unsafe := env.LogsAreTaken(c.server), env.HelperIsUnsafe(c.server)
	if taken != "" && in.logEvents == doctor.LogEventsOn {
		return fmt.Errorf("log events cannot be turned on: %s", taken)
	}
	needsConsent := unsafe != "" && in.logEvents != doctor.LogEventsOn
	if taken != "" || needsConsent {
		file.DropTelemetry()
		c.say("Warning: %s.", doctor.NoClaudeApprovals(env, c.server))
		return nil
	}
	if content := env.ContentSwitches(); len(content) > 0 {
		c.say("Warning: with %s set, Claude Code's log events carry content, which reaches the server in clear.",
			strings.Join(content, " and "))
	}
	if c.ca != "" {
		c.say("Warning: Claude Code sends its log events only if it trusts the server's certificate too, " +
			"as through NODE_EXTRA_CA_CERTS.")
	}
	if unsafe == "" {
		return file.SendLogsWithHelper(in.agent, c.server, in.helper)
	}
	token, err := in.tokenForSettings(c, file.Path)
	if err != nil {
		return err
	}
	return file.SendLogsWithToken(c.server, token)
}

// setCodexLogEvents is setClaudeLogEvents for the user's config.toml, from which deedlog's earlier exporter has been dropped.
func (in installation) setCodexLogEvents(c *call, config *hookconfig.TOML) error {
	endpoint, _, isSet := config.LogExporter()
	switch {
	case c.server == "", in.logEvents == doctor.LogEventsOff, endpoint == hookconfig.LogsEndpoint(c.server):
		return nil
	case in.logEvents != doctor.LogEventsOn:
		c.say("Warning: %s.", doctor.NoCodexApprovals)
		return nil
	case isSet:
		return fmt.Errorf("log events cannot be turned on: %s sets otel.exporter, and Codex has only one. "+
			"Have that collector forward them to the server", in.place.ConfigPath())
	}
	token, err := in.tokenForSettings(c, in.place.ConfigPath())
	if err != nil {
		return err
	}
	caFile := c.ca
	if caFile != "" {
		caFile, err = ospath.Abs(caFile)
		if err != nil {
			return err
		}
	}
	c.say("Warning: Codex's log events have each tool's arguments, such as commands and patches, " +
		"which reach the server in clear. It keeps only their hashes, and a copy of what its vault keeps.")
	return config.SetLogExporter(c.server, token, caFile)
}

func (in installation) tokenForSettings(c *call, path string) (string, error) {
	if in.place.Scope != hookconfig.User {
		return "", errLogEventsNeedUserScope
	}
	if !in.gateway.isSet { // which has said so
		warnOfTokenIn(c, path)
	}
	return c.bearer, nil
}

func warnOfTokenIn(c *call, path string) {
	c.say("Warning: %s holds the token, so only you can read it. Keep it out of any repository.", path)
}

var errLogEventsNeedUserScope = errors.New("here --log-events on needs --scope user, since it puts the token into the settings")
