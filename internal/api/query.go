package api

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A Query binds the parameters of a URL to the fields of a filter.
type Query map[string]any

// EventQuery returns the parameters that select events.
func EventQuery(f *record.EventFilter) Query {
	return Query{
		"from_seq": &f.FromSeq, "to_seq": &f.ToSeq, "period": &f.Period, "action": &f.Action, "actor": &f.Actor, "run": &f.Run,
		"session": &f.Session, "source": &f.Source, "steps_only": &f.StepsOnly, "since": &f.Since, "until": &f.Until,
		"path": &f.Path, "user": &f.User, "name": &f.Name, "call_id": &f.CallID, "command": &f.Command,
		"client": &f.Client, "host": &f.Host,
	}
}

// RunQuery returns the parameters that select runs.
func RunQuery(f *record.RunFilter) Query {
	return Query{"session": &f.Session, "source": &f.Source, "open": &f.OpenOnly, "from_run": &f.FromID}
}

// SessionQuery returns the parameters that select sessions.
func SessionQuery(f *record.SessionFilter) Query {
	return Query{
		"from_seq": &f.FromSeq, "session": &f.Session, "person": &f.Person, "client": &f.Client, "host": &f.Host,
		"since": &f.Since, "until": &f.Until, "project": &f.Project,
		"min_calls": &f.MinCalls, "min_denied": &f.MinDenied, "min_failed": &f.MinFailed,
	}
}

// SelectionQuery returns the parameters that every listing of the account has.
func SelectionQuery(s *record.Selection) Query {
	return Query{
		"session": &s.Session, "person": &s.Person, "own": &s.Own,
		"client": &s.Client, "host": &s.Host, "since": &s.Since, "until": &s.Until,
	}
}

// CallQuery returns the parameters that select calls.
func CallQuery(f *record.CallFilter) Query {
	query := SelectionQuery(&f.Selection)
	maps.Copy(query, Query{
		"tool": &f.Tool, "program": &f.Program, "path": &f.Path, "outcome": &f.Outcome,
		"confirmation": &f.Confirmation, "unhooked": &f.Unhooked, "no_person": &f.NoPerson, "no_host": &f.NoHost,
	})
	return query
}

// FindingQuery returns the parameters that select findings.
func FindingQuery(f *record.FindingFilter) Query {
	query := SelectionQuery(&f.Selection)
	maps.Copy(query, Query{"rule": &f.Rule, "severity": &f.Severity, "path": &f.Path, "open": &f.Open})
	return query
}

// SummaryQuery returns the parameters of a summary.
func SummaryQuery(opts *record.SummaryOptions) Query {
	query := SelectionQuery(&opts.Selection)
	query["by"] = &opts.By
	return query
}

// TimelineQuery returns the parameters of a timeline.
func TimelineQuery(session *string, opts *record.TimelineOptions) Query {
	return Query{"session": session, "chatter": &opts.Chatter}
}

// HistoryQuery returns the parameters that select transitions.
func HistoryQuery(f *record.HistoryFilter) Query {
	return Query{"session": &f.Session, "from_seq": &f.FromSeq}
}

// Values returns the fields that are set.
func (q Query) Values() url.Values {
	values := url.Values{}
	for name, field := range q {
		switch field := field.(type) {
		case *string:
			if *field != "" {
				values.Set(name, *field)
			}
		case *uint64:
			if *field != 0 {
				values.Set(name, strconv.FormatUint(*field, 10))
			}
		case *bool:
			if *field {
				values.Set(name, "true")
			}
		case *time.Time:
			if !field.IsZero() {
				values.Set(name, field.UTC().Format(time.RFC3339Nano))
			}
		}
	}
	return values
}

// Parse sets the fields. A misspelled parameter is refused, for without it a listing
// would hold more than was asked.
func (q Query) Parse(query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("the URL's query is not well formed")
	}
	for name, given := range values {
		if len(given) > 1 {
			return fmt.Errorf("the parameter %.40q is given twice", name)
		}
		if err := q.set(name, given[0]); err != nil {
			return err
		}
	}
	return nil
}

func (q Query) set(name, text string) (err error) {
	want := ""
	switch field := q[name].(type) {
	case *string:
		if name == "only" && text == "" {
			return errors.New("the parameter only is empty; leave it out to choose all")
		}
		*field = text
		isFreeText := name == "command" || name == "path" || name == "project" || name == "only"
		if !isFreeText {
			return format.CheckField(name, text)
		}
	case *uint64:
		*field, err = strconv.ParseUint(text, 10, 63)
		want = "a whole number"
	case *bool:
		*field, err = strconv.ParseBool(text)
		want = "true or false"
	case *time.Time:
		*field, err = time.Parse(time.RFC3339, text)
		want = "a time such as 2026-06-02T10:00:00Z"
	default:
		return fmt.Errorf("this route has no parameter %.40q", name)
	}
	if err != nil {
		return fmt.Errorf("the parameter %s must be %s", name, want)
	}
	return nil
}
