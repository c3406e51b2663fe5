package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/record"
)

// An accountReader answers questions about the account: of a ledger, of a server, or of verified evidence.
type accountReader interface {
	Calls(context.Context, record.CallFilter) iter.Seq2[record.Call, error]
	Summary(context.Context, record.SummaryOptions) ([]record.Summary, error)
	Coverage(context.Context, record.Selection) ([]record.Coverage, error)
	Sessions(context.Context, record.SessionFilter) iter.Seq2[record.SessionInfo, error]
	Session(ctx context.Context, id string) (record.SessionInfo, error)
	Timeline(ctx context.Context, session string, opts record.TimelineOptions) ([]record.Row, error)
	Findings(context.Context, record.FindingFilter) ([]record.Finding, error)
	Reviews(context.Context) (map[string]record.Review, error)
	FindSession(ctx context.Context, name string) (string, error)
}

// account returns the account that the command reads. Evidence is verified first.
func (c *call) account() (accountReader, error) {
	switch {
	case c.deeds != nil:
	case c.audit.path != "":
		ofEvidence, err := c.accountOfEvidence()
		if err != nil {
			return nil, err
		}
		c.deeds = ofEvidence
	case c.client != nil:
		c.deeds = c.client
	default:
		c.deeds = c.accountOfLedger()
	}
	return c.deeds, nil
}

func (c *call) accountOfLedger() accountReader {
	x := index.Of(c.local)
	bar := command.NewBar(c.cmd, "Indexing")
	x.Progress = func(done, total int64) {
		bar.Set(done, total)
		if done == total {
			bar.Close()
		}
	}
	return x
}

func (c *call) accountOfEvidence() (*evidence.Account, error) {
	ev, err := c.list()
	if err != nil {
		return nil, err
	}
	bar := command.NewBar(c.cmd, string(audit.Reading))
	ev.Progress = bar.Set
	a, err := ev.Account(c.ctx)
	ev.Progress = nil
	bar.Close()
	if err != nil {
		return nil, err
	}
	c.undo = append(c.undo, a.Close)
	return a, nil
}

// expandSession replaces the start of a session's id by the whole id.
func (c *call) expandSession(name *string) error {
	if *name == "" {
		return nil
	}
	deeds, err := c.account()
	if err != nil {
		return err
	}
	id, err := deeds.FindSession(c.ctx, *name)
	switch {
	case errors.Is(err, record.ErrNotFound):
		return nil // an older server takes only whole ids
	case errors.Is(err, record.ErrInvalid):
		return usage(err)
	case err != nil:
		return err
	}
	*name = id
	return nil
}

// withAccount is withSource for a command that reads the account, of which it may name a session.
func (g *globals) withAccount(
	f *auditFlags, session *string, work func(*call, accountReader) error,
) func(*cobra.Command, []string) error {
	return g.withSource(f, func(c *call) error {
		if f.period != "" && f.path == "" {
			return usage(errors.New("--period is for --evidence here; --since and --until select by when things happened"))
		}
		deeds, err := c.account()
		if err != nil {
			return err
		}
		if err := c.expandSession(session); err != nil {
			return err
		}
		return work(c, deeds)
	})
}

// selectionFlags adds the flags that all listings of the account have.
func selectionFlags(cmd *cobra.Command, s *record.Selection, what string) {
	flags := cmd.Flags()
	flags.Var(nonEmpty(&s.Session), "session", "only this `SESSION`; the start of its id will do")
	flags.Var(nonEmpty(&s.Person), "person", "only what the person or the account with this `NAME` did or approved")
	flags.Var(nonEmpty(&s.Client), "client", "only what this `CLIENT` did, such as claude-code, codex or a service")
	flags.Var(nonEmpty(&s.Host), "host", "only what was done on this `HOST`")
	flags.Var(timeFlag(&s.Since), "since", "only what "+what+" at or after this `TIME`: "+timeForms)
	flags.Var(timeFlag(&s.Until), "until", "only what "+what+" before this `TIME`")
}

// sayIfStepsAreLost keeps a count from being taken for all that happened.
func (c *call) sayIfStepsAreLost() {
	if c.verified == nil {
		return
	}
	if lost := c.verified.LostSteps(); lost != "" {
		c.say("Note: %s", lost)
	}
}
