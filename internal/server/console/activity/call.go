package activity

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A callScreen shows one deed: a tool call, a prompt or a model call.
type callScreen struct {
	*account.Deed
	Title string
	// InSession is the link to its row. Previous and Next lead to the deeds of its kind around it.
	InSession, Previous, Next string
	Statements                []record.Statement
	Findings                  []record.Finding
	Content                   content
	Offer                     contentOffer
	Proof                     page.Status
	Runs                      []provenRun
	IsEvidence                bool
}

var errNoCall = errkind.NotFound.Errorf("there is no such call among those that you may see")

// A spot is the step that a URL names, with its deed if it is part of one.
type spot struct {
	account *account.Account
	step    *account.Step
	deed    *account.Deed
}

func (v *visit) spot() (spot, error) {
	seq, err := v.number("seq")
	if err != nil {
		return spot{}, err
	}
	s, err := v.spotAt(seq)
	if err != nil {
		return spot{}, err
	}
	if !v.sees(s.person()) {
		return spot{}, errNoCall
	}
	return s, nil
}

func (v *visit) spotAt(seq uint64) (spot, error) {
	a, err := v.account.AccountAround(v.ctx, seq)
	if errkind.Of(err) == errkind.NotFound {
		return spot{}, errNoCall
	}
	if err != nil {
		return spot{}, err
	}
	isSought := func(s *account.Step) bool { return s.Seq == seq }
	for _, d := range a.Deeds {
		if i := slices.IndexFunc(d.Steps, isSought); i >= 0 {
			return spot{a, d.Steps[i], d}, nil
		}
	}
	if i := slices.IndexFunc(a.Loose, isSought); i >= 0 {
		return spot{a, a.Loose[i], nil}, nil
	}
	// What another sender says of a call leads to that call.
	hasSought := func(said record.Statement) bool { return slices.Contains(said.Seqs, seq) }
	for _, d := range a.Deeds {
		if d.Call != nil && slices.ContainsFunc(d.Call.Others, hasSought) {
			return spot{a, d.Steps[0], d}, nil
		}
	}
	return spot{}, errNoCall
}

func (s spot) person() string {
	if s.deed != nil {
		return s.deed.Who.Person
	}
	return s.step.PersonIn(s.account.Sessions[s.step.Session])
}

func (v *visit) call() error {
	at, err := v.spot()
	if err != nil {
		return err
	}
	if at.deed == nil {
		return v.Redirect(linkInto(at.step.Session, at.step.Seq, "all"))
	}
	d := at.deed
	s := &callScreen{Deed: d, IsEvidence: v.ledger == nil}
	s.InSession = linkInto(d.Session, d.Steps[0].Seq, "")
	s.Previous, s.Next = v.neighboursOf(d, at.account)
	switch d.Kind {
	case record.Prompt:
		s.Title = "Prompt"
	case record.LLMCall:
		s.Title = "Model call"
		s.InSession = linkInto(d.Session, d.Steps[0].Seq, "all")
	default:
		s.Title = present.ToolTitle(d.Name)
		s.Statements = slices.Concat(d.Statements(), d.Call.Others)
		s.Findings, err = v.findingsAbout(d.Call)
		if err != nil {
			return err
		}
	}
	s.Proof = v.checkProof(at.account.StepsBehind(d))
	s.Runs, err = v.runsOf(d)
	if err != nil {
		return err
	}
	s.Offer, err = openContent(v, format.ReadCalls, []*callScreen{s}, func(*callScreen) ([]uint64, *content) {
		return seqsOf(d.Steps), &s.Content
	})
	if err != nil {
		return err
	}
	return v.show("call", s.Title, "sessions", s)
}

func seqsOf(steps []*account.Step) (seqs []uint64) {
	for _, s := range steps {
		seqs = append(seqs, s.Seq)
	}
	return seqs
}

func (v *visit) neighboursOf(d *account.Deed, a *account.Account) (previous, next string) {
	isPast := false
	for _, other := range a.Deeds {
		isAlike := other.Kind == d.Kind && other.Session == d.Session && v.sees(other.Who.Person)
		switch {
		case other == d:
			isPast = true
		case isAlike && isPast:
			return previous, page.Link("call", "seq", other.Steps[0].Seq)
		case isAlike:
			previous = page.Link("call", "seq", other.Steps[0].Seq)
		}
	}
	return previous, ""
}

func (v *visit) findingsAbout(c *record.Call) (found []record.Finding, err error) {
	then := record.Selection{Session: c.Session, Since: c.Time, Until: c.Time.Add(time.Microsecond)}
	for f, err := range v.account.LatestFindings(v.ctx, record.FindingFilter{Selection: then}, nil) {
		if err != nil {
			return nil, err
		}
		if present.IsAboutCall(f) && f.Seqs[0] == c.Seqs[0] {
			found = append(found, v.withoutNote(f))
		}
	}
	return found, nil
}
