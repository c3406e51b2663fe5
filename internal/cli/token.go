package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) tokenCommand() *cobra.Command {
	return parent("token", "Manage the tokens with which hosts use the server",
		g.tokenCreateCommand(), g.tokenListCommand(), g.tokenRevokeCommand(), g.tokenRelayCommand(),
		g.tokenSaveCommand(), g.tokenHeaderCommand())
}

func (g *globals) tokenCreateCommand() *cobra.Command {
	var opts record.TokenOptions
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a token for one tenant, and print it",
		Long: `Make a token for one tenant, and print it. The ledger keeps only its hash.

A write token records, and lists nothing. A read token lists, and gets evidence. An
admin token does both, manages the tenant's tokens, and can disclose. A relay token
records for others, as a collector does: erasing its owner leaves their steps.

A token with --role signs in to the console, for a team with no provider. A member sees
their own sessions, a reviewer everyone's, and an investigator content too.

A token lapses after 90 days unused, or at --expires if that comes first.`,
		Example: "  deedlog token create --owner ana@example.com > ana.token\n" +
			"  deedlog token create --owner audit --scope read --tenant acme --expires 30d\n" +
			"  deedlog token create --owner bo@example.com --role reviewer",
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			account, _ := here.Names()
			opts.Owner = cmp.Or(opts.Owner, account)
			token, info, err := c.to.IssueToken(c.ctx, opts)
			if err != nil {
				return err
			}
			err = c.result(api.Token{TokenInfo: info, Text: token}, "%s", token)
			c.say("Made the %s token %s of tenant %s for %s. It is not shown again.",
				cmp.Or(info.Role, info.Scope), info.ID, info.Tenant, info.Owner)
			return err
		}),
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&opts.Owner), "owner", "the `NAME` of the person or machine that holds it (default your account)")
	flags.Var(oneOf(&opts.Scope, []string{record.ScopeWrite, record.ScopeRelay, record.ScopeRead, record.ScopeAdmin}),
		"scope", "its `SCOPE`: write, relay, read or admin (default write)")
	flags.Var(oneOf(&opts.Role, []string{"member", "reviewer", "investigator"}),
		"role", "its `ROLE` in the console, in place of a scope: member, reviewer or investigator")
	flags.Var(checkedFlag{new(string), func(text string) (err error) {
		opts.ExpiresAt, err = parseExpiry(text, time.Now())
		return err
	}}, "expires", "end it at this `TIME`: from now, as 30d or 12h, or as 2027-06-30 (its start in UTC) or in RFC 3339")
	cmd.MarkFlagsMutuallyExclusive("scope", "role")
	return cmd
}

func parseExpiry(text string, now time.Time) (time.Time, error) {
	var at time.Time
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if parsed, err := time.Parse(layout, text); err == nil {
			at = parsed
		}
	}
	if duration, err := time.ParseDuration(text); err == nil {
		at = now.Add(duration)
	}
	number, isInDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 16); err == nil && isInDays {
		at = now.UTC().AddDate(0, 0, int(days))
	}
	if !at.After(now) {
		return time.Time{}, errors.New("give a time in the future, such as 30d, 12h, 2027-06-30 or 2027-06-30T17:00:00Z")
	}
	return at, nil
}

func (g *globals) tokenListCommand() *cobra.Command {
	var successors map[string]string
	tokens := listing[record.TokenInfo]{
		none:   "token",
		header: []any{"TOKEN", "OWNER", "SCOPE", "CREATED", "LAST USED", "LAPSES", "STATE"},
		row: func(t record.TokenInfo) []any {
			state := "valid"
			switch {
			case t.RevokedBy != 0:
				state = fmt.Sprint("revoked by event ", t.RevokedBy)
			case successors[t.Tenant] != "":
				state = "refused, as the tenant is retired"
			case t.Lapsed != "":
				state = "lapsed, because " + t.Lapsed
			case t.Origin == record.OriginLogin:
				state = "valid, and renewed while its owner has access"
			case t.Origin == record.OriginCI:
				state = "valid for each CI job until that job's expiry"
			}
			scope := t.Scope
			if t.Role != "" {
				scope += " (" + t.Role + ")"
			}
			return []any{t.ID, t.Owner, scope, t.CreatedAt, timeOrNever(t.UsedAt), timeOrNever(t.LapsesAt), state}
		},
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List the tenant's tokens, when each was last used, and when it lapses",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) (err error) {
			if c.ledger != nil {
				successors, err = c.ledger.Successors(c.ctx)
				if err != nil {
					return err
				}
			}
			return tokens.print(c, lists.Each(c.to.Tokens(c.ctx)))
		}),
	}
}

func timeOrNever(t time.Time) any {
	if t.IsZero() {
		return "never"
	}
	return t
}

func (g *globals) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke TOKEN",
		Short: "End a token, by its id or its own text",
		Args:  command.Args(1, 1, "the token; `deedlog token list` lists them"),
		RunE: g.withLedger(func(c *call) error {
			info, err := c.to.RevokeToken(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			return c.result(info, "The token %s of %s is revoked, by event %d.", info.ID, info.Owner, info.RevokedBy)
		}),
	}
}

func (g *globals) tokenRelayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "relay TOKEN",
		Short: "Mark a token as one that records for others, as a collector's does",
		Long: `Give a write token, or any that is revoked, the scope relay. Erasing its owner then
leaves what it has sent for others, also earlier. It cannot be undone.`,
		Args: command.Args(1, 1, "the token; `deedlog token list` lists them"),
		RunE: g.run(func(c *call) error {
			if c.server != "" {
				return usage(errors.New("this does not work through a server; run it on that host, with --dir or --db"))
			}
			return c.opened(func(c *call) error {
				info, err := c.local.MarkRelay(c.ctx, c.args[0])
				if err != nil {
					return err
				}
				return c.result(info, "The token %s of %s is a relay.", info.ID, info.Owner)
			})
		}),
	}
}

// withServer is run for a command that makes no sense without a server.
func (g *globals) withServer(work func(*call) error) func(*cobra.Command, []string) error {
	return g.run(func(c *call) error {
		if c.server == "" {
			return usage(errors.New("name the server with --server or DEEDLOG_SERVER"))
		}
		return work(c)
	})
}

func (g *globals) tokenSaveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "save",
		Short:   "Keep a token in a private file, for this account's commands and managed hooks",
		Example: "  deedlog token save --server https://deedlog.example.com --token-file ana.token",
		Args:    noArgs,
		RunE: g.withServer(func(c *call) error {
			if err := c.open(); err != nil {
				return err
			}
			info, err := c.introduce()
			if err != nil {
				return err
			}
			path := c.savedToken(readers)
			if info.Token.Scope == record.ScopeWrite || info.Token.Scope == record.ScopeRelay {
				path = c.savedToken(writers)
			}
			if err := c.saveToken(path); err != nil {
				return err
			}
			if info.Token.MayRecord() {
				c.sendKeptAndSay()
			}
			return c.result(map[string]string{"path": path, "tenant": c.tenant},
				"Saved the %s token of tenant %s in %s.", info.Token.Scope, c.tenant, path)
		}),
	}
}

// saveToken saves the token with which the call has connected, also where settings hold a copy of the file's earlier one.
func (c *call) saveToken(path string) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := durable.WriteFile(path, []byte(c.bearer+"\n")); err != nil {
		return err
	}
	c.refreshSettings(path)
	return nil
}

func (g *globals) tokenHeaderCommand() *cobra.Command {
	var plain bool
	cmd := &cobra.Command{
		Use:   "header",
		Short: "Print the token as a JSON object of HTTP headers, for Claude Code's otelHeadersHelper",
		Args:  noArgs,
		RunE: g.withServer(func(c *call) error {
			token, err := c.token()
			if err != nil {
				return usage(err)
			}
			if plain {
				_, err := fmt.Fprintln(c.cmd.OutOrStdout(), token)
				return err
			}
			headers := map[string]string{"Authorization": "Bearer " + token}
			// Claude Code gives these headers to each of its collectors, and one may have come since
			// the hooks were installed. A failure here would stop that collector's telemetry too.
			env := hookconfig.EnvironmentOf()
			if other := env.OtherCollector(c.server); other != "" && env.IsTelemetryOn() {
				c.say("Warning: the token is withheld, because %s. Run `deedlog doctor`.", other)
				clear(headers)
			}
			return command.JSON(c.cmd.OutOrStdout(), headers)
		}),
	}
	cmd.Flags().BoolVar(&plain, "plain", false, "print the token alone, for a client that sends it to the gateway as its key")
	return cmd
}
