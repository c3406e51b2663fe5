package activity

import (
	"iter"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

func (v *visit) linkToCSV() string {
	var pairs []any
	for _, name := range slices.Concat(searchParameters, []string{"own", "text"}) {
		pairs = append(pairs, name, v.Form.Get(name))
	}
	return page.Link("calls.csv", pairs...)
}

// csv sends all that a search finds, and not only one page of it.
func (v *visit) csv() error {
	if err := v.RequireIntent(); err != nil {
		return err
	}
	wanted, err := v.callFilter()
	if err != nil {
		return err
	}
	if _, err := account.CallTest(wanted); err != nil {
		return err
	}
	calls := v.account.LatestCalls(v.ctx, wanted, account.End)
	newFile := report.NewCalls
	if v.Value("text") != "" {
		opened, err := v.searchVault(calls)
		if err != nil {
			return err
		}
		calls = matchesIn(opened)
		newFile = report.NewCallsWithCommands
	}
	if err := v.recordCSV(wanted); err != nil {
		return err
	}
	v.Download("calls.csv", "text/csv; charset=utf-8")
	file, err := newFile(v)
	if err != nil {
		return err
	}
	for c, err := range calls {
		if err != nil {
			return err
		}
		if err := file.Add(v.Viewer.Tenant, &c); err != nil {
			return err
		}
	}
	return file.Flush()
}

// recordCSV names the filters that were used. Of the tool, the program, the path and the text it has no value,
// since no erasure of what they name would reach this event.
func (v *visit) recordCSV(f record.CallFilter) error {
	if v.ledger == nil {
		return nil
	}
	filters := map[string]string{}
	for _, name := range slices.Concat(searchParameters, []string{"text"}) {
		if v.Value(name) != "" {
			filters[name] = "(given)"
		}
	}
	for name, value := range map[string]string{"person": f.Person, "session": f.Session, "outcome": f.Outcome} {
		if value != "" {
			filters[name] = value
		}
	}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			filters[name] = t.UTC().Format(time.RFC3339)
		}
	}
	return v.ledger.RecordCSV(v.ctx, filters)
}

// matchesIn yields the calls that a search for text lists, each with its command.
func matchesIn(opened iter.Seq2[reading.Item[record.Call], error]) iter.Seq2[record.Call, error] {
	return func(yield func(record.Call, error) bool) {
		for item, err := range opened {
			if err == nil && !isListed(item.Result) {
				continue
			}
			item.Of.Command = reading.CommandIn(item.Texts)
			if !yield(item.Of, err) {
				return
			}
		}
	}
}
