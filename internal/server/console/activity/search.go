package activity

import (
	"iter"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

type searchScreen struct {
	listing
	IsEvidence bool
	Calls      []*foundCall
	// Unexplained are the changes of the path that was asked for, which belong to no call.
	Unexplained        []record.Finding
	HasMoreUnexplained bool
	Content            contentOffer
	// Coverage says how much a search for text has read, and Stopped is the oldest call that it read, if there are older ones.
	Coverage []string
	Stopped  *record.Call

	MaySearchText bool
	CSV           string
}

type foundCall struct {
	*record.Call
	Content content
}

// searchParameters are those that select calls, apart from the text.
var searchParameters = []string{
	"person", "client", "host", "session", "tool", "program", "path", "outcome", "since", "until",
	"confirmation", "unhooked", "no_person", "no_host",
}

func (v *visit) callFilter() (record.CallFilter, error) {
	selection, err := v.selection()
	return record.CallFilter{
		Selection:    selection,
		Tool:         v.Value("tool"),
		Program:      v.Value("program"),
		Path:         v.Value("path"),
		Outcome:      v.Value("outcome"),
		Confirmation: v.Value("confirmation"),
		Unhooked:     v.Value("unhooked") != "",
		NoPerson:     v.Value("no_person") != "",
		NoHost:       v.Value("no_host") != "",
	}, err
}

func (v *visit) search() error {
	s := searchScreen{IsEvidence: v.ledger == nil, MaySearchText: v.mayOpenVault() == nil, CSV: v.linkToCSV()}
	if err := s.takeProblem(v, v.findCalls(&s)); err != nil {
		return err
	}
	title := "Search"
	if path := v.Value("path"); path != "" {
		title = "History of " + path
	}
	return v.show("search", title, "search", s)
}

func (v *visit) findCalls(s *searchScreen) error {
	wanted, err := v.callFilter()
	if err != nil {
		return err
	}
	before, err := v.before()
	if err != nil {
		return err
	}
	if wanted.Path != "" && before == account.End {
		between := record.FindingFilter{Selection: wanted.Selection, Rule: finding.UnexplainedChange, Path: wanted.Path}
		s.Unexplained, s.HasMoreUnexplained, err = firstOf(3, v.account.LatestFindings(v.ctx, between, nil))
		if err != nil {
			return err
		}
	}
	calls := v.account.LatestCalls(v.ctx, wanted, before)
	if v.Value("text") != "" {
		return v.findText(s, calls)
	}
	found, hasMore, err := firstOf(pageSize, calls)
	if err != nil {
		return err
	}
	for i := range found {
		s.Calls = append(s.Calls, &foundCall{Call: &found[i]})
	}
	if hasMore {
		s.Older = v.linkBefore(account.PositionOf(&found[len(found)-1]))
	}
	s.Content, err = openContent(v, format.ReadCalls, s.Calls, func(c *foundCall) ([]uint64, *content) { return c.Seqs, &c.Content })
	return err
}

// maxSearched bounds the calls that one page decrypts. The vault has no index, which would show what it holds.
const maxSearched = 5000

func (v *visit) findText(s *searchScreen, calls iter.Seq2[record.Call, error]) error {
	hasOlder := false
	bounded := func(yield func(record.Call, error) bool) {
		n := 0
		for c, err := range calls {
			n++
			hasOlder = n > maxSearched
			if hasOlder || !yield(c, err) {
				return
			}
		}
	}
	opened, err := v.searchVault(bounded)
	if err != nil {
		return err
	}
	var coverage reading.Coverage
	var last record.Call
	isFull := false
	for item, err := range opened {
		if err != nil {
			return err
		}
		isFull = len(s.Calls) == pageSize
		if isFull {
			break
		}
		last = item.Of
		coverage.Add(item.Result, timeline.IsShell(&item.Of))
		if isListed(item.Result) {
			s.Calls = append(s.Calls, &foundCall{&item.Of, content{item.Result}})
		}
	}
	if isFull || hasOlder {
		s.Stopped = &last
		s.Older = v.linkBefore(account.PositionOf(&last))
	}
	s.Coverage = []string{coverage.Searched() + ".", coverage.Unread(true)}
	return nil
}

// isListed reports whether a search for text shows a call: one that has the text, or whose text cannot be trusted.
func isListed(r reading.Result) bool { return len(r.Texts)+len(r.Failed) > 0 }

func (v *visit) searchVault(calls iter.Seq2[record.Call, error]) (iter.Seq2[reading.Item[record.Call], error], error) {
	const longest = 1000
	text := v.Value("text")
	if len(text) > longest {
		return nil, errkind.Invalid.Errorf("the text to search for has over %d bytes", longest)
	}
	return readVault(v, format.ReadSearch, reading.NewNeedle(text), calls, func(c record.Call) []uint64 { return c.Seqs })
}
