package cli

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest"
)

func (g *globals) doctorCommand() *cobra.Command {
	var settings settingsFlags
	var account string
	cmd := &cobra.Command{
		Use:   "doctor [claude | codex]",
		Short: "Say whether live recording works, and who can read the keys",
		Long: `Check the hooks in the user's, the project's and the managed settings, and the ledgers
that they record to. On a server's host it checks the server. It exits with 1 if it finds
a problem, and with 3 if it cannot tell. It records nothing.`,
		PreRunE: func(*cobra.Command, []string) error {
			if account == "" {
				account, _ = ingest.Here()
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
	hook.globals = globals{tenant: t.Tenant, allowHTTP: true, serverFlags: serverFlags{server: t.Server, tokenFile: t.TokenFile, ca: t.CA}}
	if err := hook.connect(); err != nil {
		return doctor.Connection{}, err
	}
	return doctor.Connection{Client: hook.client, Token: hook.bearer, Spool: hook.spoolOf(hook.bearer)}, nil
}

// parseHook reads a hook's arguments with the hook's own flags.
func parseHook(args []string) (h doctor.Command, err error) {
	g := new(globals)
	cmd, rest, err := g.root().Find(args)
	if err == nil {
		err = cmp.Or(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()))
	}
	if err != nil {
		return h, err
	}
	c, err := g.newCall(cmd, nil)
	if err != nil {
		return h, err
	}
	var errs [3]error
	h.Tenant = c.tenant
	if c.server == "" {
		h.Dir, errs[0] = filepath.Abs(c.dir)
	} else {
		h.Target = c.serverTarget()
	}
	if cmd.Flags().Lookup("timeout") == nil {
		return h, errors.New("it is no hook's command")
	}
	h.FailOpen, errs[1] = cmd.Flags().GetBool("fail-open")
	h.Timeout, errs[2] = cmd.Flags().GetDuration("timeout")
	h.LogEvents = cmd.Flags().Lookup("log-events").Value.String()
	return h, cmp.Or(errors.Join(errs[:]...), checkTimeout(h.Timeout))
}

func (c *call) serverTarget() doctor.Target {
	return doctor.Target{Tenant: c.tenant, TenantNamed: c.tenantNamed, Server: c.server, TokenFile: c.tokenFile, CA: c.ca, Spool: c.spool, AllowHTTP: c.allowHTTP}
}

func spoolLine(t doctor.Target) string {
	line := "deedlog spool send --server " + shellQuote(t.Server)
	if t.TenantNamed {
		line += " --tenant " + t.Tenant
	}
	for _, file := range [][2]string{{"--token-file", t.TokenFile}, {"--server-ca", t.CA}} {
		if file[1] != "" {
			line += " " + file[0] + " " + shellQuote(file[1])
		}
	}
	if t.AllowHTTP {
		line += " --allow-http"
	}
	return line
}

func printDiagnosis(c *call, report doctor.Report) (err error) {
	verdict, code := "Recording works.", 0
	switch {
	case report.Recording && report.ServerOnly:
		verdict = "The server works. No agent of this account is recorded."
	case report.Recording:
	case report.RecordsCalls():
		verdict, code = "New tool calls are recorded, but a problem above needs mending.", command.Failed
	case report.Has(doctor.Problem):
		verdict, code = "Recording does not work.", command.Failed
	default:
		verdict, code = "Whether recording works could not be checked.", command.NotEstablished
	}
	for _, f := range report.Findings {
		if !c.json {
			err = cmp.Or(err, c.result(nil, "%-8s %-7s %s", f.Grade, f.About, f.Text))
		}
	}
	if err := cmp.Or(err, c.result(report, "%s", verdict)); err != nil || report.Recording {
		return err
	}
	return command.Exit(code, nil)
}
