package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A List gathers the findings that a filter selects.
type List struct {
	filter   record.FindingFilter
	selector account.Selector
	place    filter.Place
	reviews  Reviews
	tools    definitions
	hosts    lastHooks
	findings []record.Finding
}

// NewList returns an empty list.
func NewList(f record.FindingFilter, reviews Reviews) (*List, error) {
	if f.Severity != "" && Rank(f.Severity) < 0 {
		return nil, errkind.Invalid.Errorf("%.40q is no severity: use one of %s", f.Severity, strings.Join(Severities, ", "))
	}
	return &List{
		filter:   f,
		selector: account.NewSelector(f.Selection),
		place:    filter.NewPlace(f.Path),
		reviews:  reviews,
		tools:    definitions{},
		hosts:    lastHooks{},
	}, nil
}

// Add takes what was found in some sessions, which may come in any order.
func (l *List) Add(found Found) {
	l.reviews.Attach(&found)
	for _, f := range found.Findings {
		if l.Selects(&f) {
			l.findings = append(l.findings, f)
		}
	}
	for _, list := range found.Tools {
		l.tools.add(list)
	}
	for _, host := range found.Hosts {
		l.hosts.add(host)
	}
}

// AddAccount applies the built-in rules to a group of sessions.
func (l *List) AddAccount(a *account.Account) {
	for _, found := range In(a) {
		l.Add(*found)
	}
}

// Selects reports whether the list's filter selects a finding, which has its review.
func (l *List) Selects(f *record.Finding) bool {
	wanted := l.filter
	return l.selector.SelectsFinding(f) &&
		(wanted.Rule == "" || wanted.Rule == f.Rule) &&
		Rank(f.Severity) >= Rank(wanted.Severity) &&
		(wanted.Path == "" || l.isAtPath(f)) &&
		(!wanted.Open || f.Review == nil)
}

func (l *List) isAtPath(f *record.Finding) bool {
	return slices.ContainsFunc(f.Paths, l.place.Has) || slices.ContainsFunc(FoldersOf(f), l.place.IsWithin)
}

// FoldersOf returns those of a finding's paths that stand for all the files in them too.
func FoldersOf(f *record.Finding) (folders []string) {
	for _, path := range f.Paths {
		if f.Rule == recursiveDelete || account.IsWholeFolder(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

// Finish returns the findings in order of time. asOf is the time of the record's last event.
func (l *List) Finish(asOf time.Time) []record.Finding {
	l.Add(Found{Findings: slices.Concat(l.tools.findings(), l.hosts.findings(asOf))})
	l.tools = definitions{}
	l.hosts = lastHooks{}
	slices.SortFunc(l.findings, Compare)
	return slices.CompactFunc(l.findings, func(a, b record.Finding) bool { return Compare(a, b) == 0 })
}

// Compare orders findings by time.
func Compare(a, b record.Finding) int {
	return cmp.Or(cmp.Compare(a.Time.UnixMicro(), b.Time.UnixMicro()), cmp.Compare(a.ID, b.ID))
}

// IsBefore reports whether a finding comes before another, or the other is nil.
func IsBefore(f, other *record.Finding) bool { return other == nil || Compare(*f, *other) < 0 }
