package server

import (
	"fmt"
	"iter"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A timedPage is part of a listing that is in order of time. Its cursor is a place in that order.
type timedPage struct {
	from  account.Position
	limit uint64
}

func (r *request) timedPage(query api.Query, longest uint64) (timedPage, error) {
	cursor, limit, err := r.cursorAndLimit(query, longest)
	p := timedPage{from: account.Start, limit: limit}
	if err != nil || cursor == "" {
		return p, err
	}
	if _, err := fmt.Sscanf(cursor+"\n", "%d.%d\n", &p.from.Micros, &p.from.Seq); err != nil {
		return p, errBadCursor
	}
	return p, nil
}

// maxTimedBytes bounds such a page.
const maxTimedBytes = 16 << 20

// sendTimed sends as many items as fit.
func sendTimed[T any](r *request, p timedPage, items iter.Seq2[T, error], position func(*T) account.Position) error {
	out, err := fillPage(items, p.limit, maxTimedBytes, func(item T) string {
		next := position(&item)
		return fmt.Sprintf("%d.%d", next.Micros, next.Seq)
	})
	if err != nil {
		return err
	}
	return r.reply(out)
}

func listCalls(r *request) error {
	var f record.CallFilter
	p, err := r.timedPage(api.CallQuery(&f), api.MaxPage)
	if err != nil {
		return err
	}
	return sendTimed(r, p, index.Of(r.tenant).CallsFrom(r.ctx, f, p.from), account.PositionOf)
}

func listTimeline(r *request) error {
	var session string
	var opts record.TimelineOptions
	p, err := r.timedPage(api.TimelineQuery(&session, &opts), api.MaxTimelinePage)
	if err != nil {
		return err
	}
	if session == "" {
		return errkind.Invalid.Errorf("the parameter session is missing")
	}
	rows, err := index.Of(r.tenant).Timeline(r.ctx, session, opts)
	if err != nil {
		return err
	}
	rest := func(yield func(record.Row, error) bool) {
		for _, row := range rows {
			if timeline.PositionOf(&row).Compare(p.from) >= 0 && !yield(row, nil) {
				return
			}
		}
	}
	return sendTimed(r, p, rest, timeline.PositionOf)
}

func summarize(r *request) error {
	var opts record.SummaryOptions
	if err := api.SummaryQuery(&opts).Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	summaries, err := index.Of(r.tenant).Summary(r.ctx, opts)
	if err != nil {
		return err
	}
	return r.reply(api.Page[record.Summary]{Items: summaries})
}

func listCoverage(r *request) error {
	var selection record.Selection
	if err := api.SelectionQuery(&selection).Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	lines, err := index.Of(r.tenant).Coverage(r.ctx, selection)
	if err != nil {
		return err
	}
	return r.reply(api.Page[record.Coverage]{Items: lines})
}

func listSessions(r *request) error {
	var f record.SessionFilter
	p, err := r.page(api.SessionQuery(&f))
	if err != nil {
		return err
	}
	f.FromSeq = max(f.FromSeq, p.from)
	return sendPage(r, p, p.to, index.Of(r.tenant).Sessions(r.ctx, f), func(s record.SessionInfo) uint64 { return s.FirstSeq })
}

// getSession takes the id as a parameter, since no path could hold an id such as "..".
func getSession(r *request) error {
	var id string
	if err := (api.Query{"id": &id}).Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	info, err := index.Of(r.tenant).Session(r.ctx, id)
	if err != nil {
		return err
	}
	return r.reply(info)
}

func findSession(r *request) error {
	var prefix string
	if err := (api.Query{"prefix": &prefix}).Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	id, err := index.Of(r.tenant).FindSession(r.ctx, prefix)
	if err != nil {
		return err
	}
	return r.reply(api.SessionID{Session: id})
}
