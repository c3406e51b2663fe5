package report

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// MaxRuns is how many runs can be picked.
const MaxRuns = 1000

// A sessionTimeline shows a session, with its parts, because some of their runs were picked or a list leads there.
type sessionTimeline struct {
	ID, Anchor                    string
	Person, Client, Host, Project string
	// Others names who else did something in it, and Models the models that it called.
	Others, Models string
	StartedAt      time.Time
	record.Counts
	Findings uint64
	// Chatter counts the steps, and QuietCalls the model calls, that have no row.
	Chatter, QuietCalls uint64
	// Lost says which kinds of step have lost their details.
	Lost string
	// Runs are those that were picked.
	Runs  []evidence.Run
	Lines []timelineLine
	// Of counts the lines that it would have without a limit.
	Of int
}

// A timelineLine is a line within its timeline.
type timelineLine struct {
	line
	// Anchor is set if a list leads here.
	Anchor string
	// Look and Level are classes of the shared style.
	Look, Level string
	Indent      int
	Findings    []mark
	// Skipped counts the rows just before it that are cut.
	Skipped     uint64
	StartsDay   bool
	StartsAgent string
}

// A mark stands for a finding.
type mark struct{ Rule, Severity string }

// timelines makes those of the runs that were picked, and those to which the lists lead.
type timelines struct {
	// Selected are the sessions of the picked runs, and Further all others. Each has the newest first.
	Selected, Further []*sessionTimeline
	Picked            int

	// waiting has what is wanted of each session that has not been in an account yet.
	waiting                   map[string]*request
	findings                  map[string][]*record.Finding // by session
	perRun, perFurtherSession budget
	anchors                   map[string]int // how often each was asked for
	wantsFurther              bool
}

// A request says why a session is shown.
type request struct {
	runs   []evidence.Run
	places []*place
}

func requestIn(requests map[string]*request, session string) *request {
	if requests[session] == nil {
		requests[session] = new(request)
	}
	return requests[session]
}

func newTimelines(pick *evidence.Picker, places []*place, findings []record.Finding, activity *assess.Activity) *timelines {
	picked := pick.Runs()
	t := &timelines{
		Picked:       len(picked),
		waiting:      map[string]*request{},
		findings:     map[string][]*record.Finding{},
		anchors:      map[string]int{},
		wantsFurther: !pick.IsByName, // whoever names runs may mean to show no others
	}
	for _, run := range picked {
		w := requestIn(t.waiting, cmp.Or(run.Session, pile.SessionOfRun(run.ID)))
		run.Source = activity.SourceOf(run)
		w.runs = append(w.runs, run)
	}
	selected := len(t.waiting)
	for _, at := range places {
		if at.session != "" {
			w := requestIn(t.waiting, at.session)
			w.places = append(w.places, at)
		}
	}
	for i, f := range findings {
		t.findings[f.Session] = append(t.findings[f.Session], &findings[i])
	}
	t.perRun = shareOfRun(len(picked))
	t.perFurtherSession = shareOfFurther(len(t.waiting) - selected)
	return t
}

// read builds the wanted sessions' accounts again, since only the first reading of all of them has told which are wanted.
func (t *timelines) read(ctx context.Context, steps *evidence.Account) error {
	for group, err := range steps.AccountsOf(ctx, slices.Collect(maps.Keys(t.waiting))) {
		if err != nil {
			return err
		}
		t.take(group)
	}
	// A session with no step in the period has only its runs.
	for _, id := range slices.Sorted(maps.Keys(t.waiting)) {
		if w := t.waiting[id]; w.runs != nil {
			t.add(&sessionTimeline{ID: assess.Short(id), Anchor: t.newAnchor("session", w.runs[0].Here.From), Runs: w.runs}, w)
		}
	}
	newestRun := func(s *sessionTimeline) uint64 { return s.Runs[len(s.Runs)-1].ID }
	slices.SortFunc(t.Selected, func(a, b *sessionTimeline) int { return cmp.Compare(newestRun(b), newestRun(a)) })
	slices.SortFunc(t.Further, func(a, b *sessionTimeline) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.Anchor, b.Anchor))
	})
	return nil
}

// take makes the timelines of those of a group's sessions that are wanted.
func (t *timelines) take(group *account.Account) {
	byMainSession := map[string]*request{}
	for _, id := range slices.Sorted(maps.Keys(group.Sessions)) {
		if w := t.waiting[id]; w != nil {
			whole := requestIn(byMainSession, cmp.Or(group.Sessions[id].PartOf, id))
			whole.runs = append(whole.runs, w.runs...)
			whole.places = append(whole.places, w.places...)
			delete(t.waiting, id)
		}
	}
	if len(byMainSession) == 0 {
		return
	}
	runOf := map[uint64]uint64{}
	for s := range stepsOf(group) {
		runOf[s.Seq] = s.Run
	}
	for _, id := range slices.Sorted(maps.Keys(byMainSession)) {
		w, session := byMainSession[id], group.Sessions[id]
		if w.runs == nil && !t.wantsFurther {
			continue
		}
		slices.SortFunc(w.runs, func(a, b evidence.Run) int { return cmp.Compare(a.ID, b.ID) })
		shown := describeSession(group, session)
		shown.Anchor = t.newAnchor("session", session.FirstSeq)
		shown.Runs = w.runs
		t.fill(shown, group, session, w, runOf)
		t.add(shown, w)
	}
}

// add also has those places lead to the timeline's top that have found no row in it.
func (t *timelines) add(shown *sessionTimeline, w *request) {
	for _, at := range w.places {
		at.Anchor = cmp.Or(at.Anchor, shown.Anchor)
	}
	if w.runs == nil {
		t.Further = append(t.Further, shown)
	} else {
		t.Selected = append(t.Selected, shown)
	}
}

// newAnchor returns an id such as "event-42". Two sessions may share a step, so it numbers one that is taken.
func (t *timelines) newAnchor(kind string, seq uint64) string {
	anchor := fmt.Sprint(kind, "-", seq)
	t.anchors[anchor]++
	if n := t.anchors[anchor]; n > 1 {
		return fmt.Sprint(anchor, "-", n)
	}
	return anchor
}

// stepsOf yields a group's steps, each with the session under which it is listed.
func stepsOf(group *account.Account) iter.Seq2[*account.Step, string] {
	return func(yield func(*account.Step, string) bool) {
		for _, d := range group.Deeds {
			for _, s := range d.Steps {
				if !yield(s, d.Session) {
					return
				}
			}
		}
		for _, s := range group.Loose {
			if !yield(s, s.Session) {
				return
			}
		}
	}
}

func describeSession(group *account.Account, session *account.Session) *sessionTimeline {
	var lost record.SessionAccount
	for _, id := range append([]string{session.ID}, session.Parts...) {
		lost.Erased = addKinds(lost.Erased, group.Sessions[id].Erased)
		lost.Withheld = addKinds(lost.Withheld, group.Sessions[id].Withheld)
	}
	others := slices.DeleteFunc(slices.Clone(session.People), func(person string) bool { return person == session.Person })
	return &sessionTimeline{
		ID:        assess.Short(session.ID),
		Person:    assess.Short(present.Person(session.Who)),
		Client:    assess.Short(source.TitleOf(session.Client)),
		Host:      assess.Short(session.Host),
		Project:   assess.Short(session.Project),
		Others:    assess.Short(strings.Join(others, ", ")),
		StartedAt: session.StartedAt,
		Counts:    session.Counts,
		Chatter:   session.Chatter,
		Lost:      timeline.Lost(lost),
	}
}

// fill gives a timeline its lines, and has each place that finds its row lead there.
func (t *timelines) fill(shown *sessionTimeline, group *account.Account, session *account.Session, w *request, runOf map[uint64]uint64) {
	rows := present.RowsOf(timeline.Story{Rows: timeline.OfSteps(group, timeline.InSession(group, session.ID)), Account: group})
	findings := t.findingsIn(session)
	present.MarkFindings(rows, findings)
	present.NameAgents(rows)
	sought := seek(rows, w.places)
	shown.Findings = uint64(len(findings))
	shown.Models = modelsIn(rows)

	// Model calls are all that some sessions have to show.
	all := len(rows)
	rows = slices.DeleteFunc(present.Nested(rows), func(r *present.Row) bool { return !r.IsMain() && !r.IsSought && session.ToolCalls > 0 })
	shown.QuietCalls = uint64(all - len(rows))
	shown.Of = len(rows)

	c := newCut(rows, session.Project)
	if w.runs == nil {
		c.spend(t.perFurtherSession)
	} else {
		c.spendOnRuns(w.runs, t.perRun, runOf)
	}
	for r, l := range c.lines() {
		if r.IsSought {
			l.Anchor = t.newAnchor("event", l.Seq)
		}
		for _, at := range sought[r] {
			at.Anchor = l.Anchor
		}
		shown.Lines = append(shown.Lines, l)
	}
}

func (t *timelines) findingsIn(session *account.Session) (findings []record.Finding) {
	for _, id := range append([]string{session.ID}, session.Parts...) {
		for _, f := range t.findings[id] {
			findings = append(findings, *f)
		}
	}
	return findings
}

// seek marks the rows that places name, and returns the places of each.
func seek(rows []*present.Row, places []*place) map[*present.Row][]*place {
	bySeq := map[uint64][]*place{}
	for _, at := range places {
		bySeq[at.seq] = append(bySeq[at.seq], at)
	}
	sought := map[*present.Row][]*place{}
	for _, r := range rows {
		for _, seq := range r.Seqs {
			for _, at := range bySeq[seq] {
				if at.isChange == (r.Kind == "change") {
					r.IsSought = true
					sought[r] = append(sought[r], at)
				}
			}
		}
	}
	return sought
}

func modelsIn(rows []*present.Row) string {
	models := map[string]bool{}
	for _, r := range rows {
		if r.Kind == string(record.LLMCall) && r.Name != "" {
			models[r.Name] = true
		}
	}
	return assess.Short(strings.Join(slices.Sorted(maps.Keys(models)), ", "))
}
