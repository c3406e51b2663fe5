package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/sys/here"
)

func (g *globals) doctorCommand() *cobra.Command {
	var settings settingsFlags
	var account string
	cmd := &cobra.Command{
		Use:   "doctor " + clientArg(),
		Short: "Say whether live recording works, and who can read the keys",
		Long: `Check the hooks in the user's, the project's and the managed settings, and the ledgers
that they record to. On a server's host it checks the server. It exits with 1 if it finds
a problem, and with 3 if it cannot tell. It records nothing.`,
		PreRunE: func(*cobra.Command, []string) error {
			if account == "" {
				account, _ = here.Names()
				return nil
			}
			return become(account)
		},
		RunE: g.run(func(c *call) error {
			agents, err := settings.agents(c.args)
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(c.dir)
			if err != nil {
				return err
			}
			target := doctor.Target{Dir: dir, Tenant: c.tenant}
			if c.server != "" {
				target = c.serverTarget()
			}
			return printDiagnosis(c, doctor.Examine(c.ctx, doctor.Options{
				Target:      target,
				Named:       c.server != "" || c.namesLedger() || c.cmd.Flags().Changed("tenant"),
				Agents:      agents,
				AgentsNamed: len(c.args) > 0 || settings != (settingsFlags{}),
				Places:      settings.places,
				Account:     account,
				Parse:       parseHook,
				Connect:     connectAsHook,
				SendSpool:   spoolLine,
				SpoolRoot:   spoolRoot(),
				LocalDir:    dir,
				Postgres:    c.db,
			}))
		}),
	}
	settings.add(cmd, "all")
	cmd.Flags().Var(nonEmpty(&account), "account", "as root, check as the account with this `NAME`, which agents run as")
	return cmd
}

// connectAsHook connects as a hook would, which goes on over plain HTTP.
func connectAsHook(t doctor.Target) (doctor.Connection, error) {
	hook := &call{tenantNamed: t.TenantNamed, retryFor: livePatience}
	hook.globals = globals{
		tenant:      t.Tenant,
		allowHTTP:   true,
		serverFlags: serverFlags{server: t.Server, tokenFile: t.TokenFile, ca: t.CA},
	}
	connect := hook.connect
	if t.Token != "" {
		connect = func() error { return hook.connectWith(t.Token) }
	}
	if err := connect(); err != nil {
		return doctor.Connection{}, err
	}
	return doctor.Connection{Client: hook.client, Token: hook.bearer, Spool: hook.spoolOf(hook.bearer)}, nil
}

// parseHook reads a hook's arguments with the hook's own flags.
func parseHook(args []string) (h doctor.Command, err error) {
	g := new(globals)
	cmd, rest, err := g.root().Find(args)
	if err != nil {
		return h, err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return h, err
	}
	flags := cmd.Flags()
	if err := cmd.ValidateArgs(flags.Args()); err != nil {
		return h, err
	}
	c, err := g.newCall(cmd, nil)
	if err != nil {
		return h, err
	}
	if flags.Lookup("timeout") == nil {
		return h, errors.New("it is no hook's command")
	}
	h.Target, err = c.hookTarget()
	if err != nil {
		return h, err
	}
	h.FailOpen, err = flags.GetBool("fail-open")
	if err != nil {
		return h, err
	}
	h.Timeout, err = flags.GetDuration("timeout")
	if err != nil {
		return h, err
	}
	h.LogEvents = flags.Lookup("log-events").Value.String()
	return h, checkTimeout(h.Timeout)
}

// hookTarget returns where a hook with the call's flags would record.
func (c *call) hookTarget() (doctor.Target, error) {
	if c.server != "" {
		return c.serverTarget(), nil
	}
	dir, err := filepath.Abs(c.dir)
	return doctor.Target{Dir: dir, Tenant: c.tenant}, err
}

func (c *call) serverTarget() doctor.Target {
	return doctor.Target{
		Tenant:      c.tenant,
		TenantNamed: c.tenantNamed,
		Server:      c.server,
		TokenFile:   c.tokenFile,
		CA:          c.ca,
		Spool:       c.spool,
		AllowHTTP:   c.allowHTTP,
	}
}

func spoolLine(t doctor.Target) string {
	line := "deedlog spool send --server " + shellQuote(t.Server)
	if t.TenantNamed {
		line += " --tenant " + t.Tenant
	}
	if t.TokenFile != "" {
		line += " --token-file " + shellQuote(t.TokenFile)
	}
	if t.CA != "" {
		line += " --server-ca " + shellQuote(t.CA)
	}
	if t.AllowHTTP {
		line += " --allow-http"
	}
	return line
}

func printDiagnosis(c *call, report doctor.Report) error {
	if !c.json {
		for _, f := range report.Findings {
			if err := c.result(nil, "%-8s %-8s %s", f.Grade, f.About, f.Text); err != nil {
				return err
			}
		}
	}
	verdict, code := diagnosisOf(report)
	if err := c.result(report, "%s", verdict); err != nil {
		return err
	}
	if report.Recording {
		return nil
	}
	return command.Exit(code, nil)
}

func diagnosisOf(report doctor.Report) (verdict string, exitCode int) {
	switch {
	case report.Recording && report.ServerOnly:
		return "The server works. No agent of this account is recorded.", 0
	case report.Recording:
		return "Recording works.", 0
	case report.RecordsCalls():
		return "New tool calls are recorded, but a problem above needs mending.", command.Failed
	case report.Has(doctor.Problem):
		return "Recording does not work.", command.Failed
	}
	return "Whether recording works could not be checked.", command.NotEstablished
}
