package activity

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

type sessionScreen struct {
	record.SessionInfo
	IsLive bool
	// Began and Ended are the times of the first and the last step of its deeds.
	Began, Ended time.Time
	Findings     []record.Finding
	Files        changedFiles
	Views        []choice
	Rows         []*row
	Pager        pager
	Content      contentOffer
	// Refresh is the link from which the page brings itself up to date, if it does.
	Refresh string
}

// A row is one of a timeline, with what the vault has of it.
type row struct {
	*present.Row
	Content content
}

var errNoSession = errkind.NotFound.Errorf("there is no such session among those that you may see")

func (v *visit) session() error {
	id, err := v.findSession("id")
	if err != nil {
		return err
	}
	if id == "" {
		return errNoSession
	}
	// This comes first, so that a step which arrives in between is shown by the next refresh.
	revision, err := v.revisionOf(id)
	if err != nil {
		return hidingCause(err)
	}
	if v.Header.Get("Deedlog-Refresh") != "" && revision != "" && v.Value("revision") == revision {
		return v.Unchanged()
	}
	info, err := v.account.Session(v.ctx, id)
	if err != nil {
		return hidingCause(err)
	}
	if info.PartOf != "" && v.sees(info.Person) {
		return v.Redirect(v.Here("id", info.PartOf))
	}
	screen, err := v.screenOf(info)
	if err != nil {
		return err
	}
	// Each opening of content is recorded, so a page that shows it stands still.
	if v.ledger != nil && !screen.Content.IsOpen {
		screen.Refresh = v.Here("revision", revision)
	}
	return v.show("session", "Session "+timeline.ShortID(id), "sessions", screen)
}

// hidingCause gives a session that does not exist the same answer as one that is another's.
func hidingCause(err error) error {
	if errkind.Of(err) == errkind.NotFound {
		return errNoSession
	}
	return err
}

// maxFindingsInSession bounds those that a session's page marks.
const maxFindingsInSession = 1000

func (v *visit) screenOf(info record.SessionInfo) (*sessionScreen, error) {
	story, err := v.account.Story(v.ctx, info.ID, record.TimelineOptions{Chatter: true})
	if err != nil {
		return nil, err
	}
	rows := v.seenRows(present.RowsOf(story))
	if len(rows) == 0 && !v.sees(info.Person) {
		return nil, errNoSession
	}
	s := new(sessionScreen)
	s.SessionInfo, err = v.seenPartOf(info)
	if err != nil {
		return nil, err
	}
	s.Sources = withTrueGateway(s.Sources, story.Account)
	var lastStep time.Time
	if session := story.Account.Sessions[info.ID]; session != nil {
		lastStep = session.LastAt
	}
	s.IsLive = v.isLive(s.SessionInfo, lastStep)
	inSession := record.FindingFilter{Selection: v.narrowed(record.Selection{Session: info.ID})}
	s.Findings, _, err = firstOf(maxFindingsInSession, v.account.LatestFindings(v.ctx, inSession, nil))
	if err != nil {
		return nil, err
	}
	slices.Reverse(s.Findings)
	present.MarkFindings(rows, s.Findings)
	s.Began, s.Ended = present.TimeOfDeeds(rows)
	s.Files = filesChangedIn(rows)
	present.NameAgents(rows)
	s.Views, rows = v.chosenView(rows)
	rows, s.Pager, err = v.chosenPage(present.Nested(rows))
	if err != nil {
		return nil, err
	}
	present.MarkStarts(rows)
	for _, r := range rows {
		s.Rows = append(s.Rows, &row{Row: r})
	}
	s.Content, err = openContent(v, format.ReadTimeline, s.Rows, func(r *row) ([]uint64, *content) { return r.Seqs, &r.Content })
	return s, err
}

// withTrueGateway takes the sources of a session's runs, and lets "gateway" stand only if a step shows the server's mark.
// Any sender can give its run that name.
func withTrueGateway(sources []string, a *account.Account) []string {
	if !slices.Contains(sources, source.ModelGateway) {
		return sources
	}
	steps := slices.Clone(a.Loose)
	for _, d := range a.Deeds {
		steps = append(steps, d.Steps...)
	}
	if slices.ContainsFunc(steps, func(s *account.Step) bool { return !s.Bare && s.Source == source.ModelGateway }) {
		return sources
	}
	sources = slices.Clone(sources)
	sources[slices.Index(sources, source.ModelGateway)] = assess.MarkNotShown
	return sources
}

// A choice is one of several views.
type choice struct {
	Title, Link string
	Count       int
	IsChosen    bool
}

var sessionViews = []struct {
	name, title string
	has         func(*present.Row) bool
}{
	{"", "Timeline", (*present.Row).IsMain},
	{"changes", "Changes", changesFiles},
	{"trouble", "Denied, failed or flagged", (*present.Row).NeedsAttention},
	{"all", "Everything", func(*present.Row) bool { return true }},
}

// chosenView returns the choice of views, and the rows of the one that the URL names.
func (v *visit) chosenView(rows []*present.Row) (choices []choice, shown []*present.Row) {
	for _, view := range sessionViews {
		c := choice{Title: view.title, Link: v.hereFromStart("show", view.name), IsChosen: v.Value("show") == view.name}
		for _, r := range rows {
			if !view.has(r) {
				continue
			}
			c.Count++
			if c.IsChosen {
				shown = append(shown, r)
			}
		}
		choices = append(choices, c)
	}
	return choices, shown
}

// hereFromStart returns the link to this session without a place in it.
func (v *visit) hereFromStart(pairs ...any) string {
	return v.Here(slices.Concat([]any{"page", "", "at", "", "revision", ""}, pairs)...)
}

// A pager leads through a session's rows. From and To count from 1.
type pager struct {
	From, To, Of                int
	First, Previous, Next, Last string
}

const rowsInPage = 200

// chosenPage returns the page that the URL names by its number, as the last, or by a step on it.
func (v *visit) chosenPage(rows []*present.Row) ([]*present.Row, pager, error) {
	last := max(1, (len(rows)+rowsInPage-1)/rowsInPage)
	number, err := v.pageNumber(rows, last)
	if err != nil {
		return nil, pager{}, err
	}
	p := pager{From: (number-1)*rowsInPage + 1, To: min(number*rowsInPage, len(rows)), Of: len(rows)}
	if number > 1 {
		p.First = v.hereFromStart()
		p.Previous = v.hereFromStart("page", number-1)
	}
	if number < last {
		p.Next = v.hereFromStart("page", number+1)
		p.Last = v.hereFromStart("page", "last")
	}
	return rows[p.From-1 : p.To], p, nil
}

func (v *visit) pageNumber(rows []*present.Row, last int) (int, error) {
	if v.Value("page") == "last" {
		return last, nil
	}
	at, err := v.number("at")
	if err != nil {
		return 0, err
	}
	if i := slices.IndexFunc(rows, func(r *present.Row) bool { return slices.Contains(r.Seqs, at) }); i >= 0 {
		rows[i].IsSought = true
		return i/rowsInPage + 1, nil
	}
	number, err := v.number("page")
	return int(min(cmp.Or(number, 1), uint64(last))), err
}

// linkInto returns the link to a step's row in a view of its session.
func linkInto(session string, seq uint64, view string) string {
	return page.Link("session", "id", session, "at", seq, "show", view) + "#sought"
}
