package given

import (
	"cmp"
	"context"
	"crypto/rand"
	"strconv"

	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A draw says which sample is asked for. The zero draw asks for none.
type draw struct {
	Size int
	Seed string
}

func drawOf(v *page.Visit) (draw, error) {
	// The seed is not trimmed, so that it draws what the same text draws on the command line.
	d := draw{Seed: v.Form.Get("seed")}
	if v.Value("sample") == "" && d.Seed == "" {
		return d, nil
	}
	size, err := strconv.Atoi(v.Value("sample"))
	if err != nil || size < 1 || size > report.MaxRuns {
		return draw{}, errkind.Invalid.Errorf("a sample has 1 to %s runs", usertext.Number(report.MaxRuns))
	}
	d.Size = size
	return d, nil
}

type sampleView struct {
	draw
	// Runs were drawn from Population.
	Runs       []sampledRun
	Population uint64
	Tenant     string
	Period     *format.Period

	Frameworks              []*assess.Framework
	Framework, OwnFramework string
	MaxSize, Newest         int
}

type sampledRun struct {
	evidence.Run
	// Session is as the account names it, which knows none for a run that both begins and ends outside the evidence.
	Session, ShortSession string
	// Person and Client are the session's.
	Person, Client, SeenBy string
	HasOthers              bool
}

func (c *Console) showSample(v *page.Visit) error {
	asked, err := drawOf(v)
	if err != nil {
		return err
	}
	if asked.Size > 0 && asked.Seed == "" {
		return v.Redirect(v.Here("seed", rand.Text()[:12]))
	}
	if last := c.lastDraw.Load(); asked.Size == 0 && last != nil {
		return v.Redirect(page.Link("sample", "sample", last.Size, "seed", last.Seed))
	}
	if asked.Size > 0 {
		c.lastDraw.Store(&asked)
	}
	view := sampleView{
		Period:       c.Records.Period,
		draw:         asked,
		Tenant:       c.Records.Tenant,
		Framework:    c.defaultFramework(),
		OwnFramework: c.ownFramework(),
		MaxSize:      report.MaxRuns,
		Newest:       audit.DefaultNewest,
	}
	view.Frameworks, err = audit.BuiltInFrameworks()
	if err != nil {
		return err
	}
	pick := evidence.Sample(asked.Size, asked.Seed)
	for _, run := range c.Account.Pick(pick) {
		row, err := c.describe(v.Context(), run)
		if err != nil {
			return err
		}
		view.Runs = append(view.Runs, row)
	}
	view.Population = pick.Of
	return v.Render(templates, page.Page{Template: "sample", Title: "Sample and report", Tab: "sample", Data: view})
}

func (c *Console) describe(ctx context.Context, run evidence.Run) (sampledRun, error) {
	session, err := c.Account.Session(ctx, cmp.Or(run.Session, pile.SessionOfRun(run.ID)))
	if err != nil {
		return sampledRun{}, err
	}
	return sampledRun{
		Run:          run,
		Session:      session.ID,
		ShortSession: timeline.ShortID(session.ID),
		Person:       present.Person(session.Who),
		HasOthers:    len(session.People) > 0,
		Client:       source.TitleOf(session.Client),
		SeenBy:       present.SeenBy(run.Source),
	}, nil
}
