package server

import (
	"fmt"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A pageRange is a range of seqs. Its end is fixed by a listing's first page, so that
// a listing ends while writers run.
type pageRange struct{ from, to, limit uint64 }

var errBadCursor = errkind.Invalid.Errorf(`the cursor is not the "next" of a page`)

// cursorAndLimit parses the query of a listing, whose pages have at most longest items.
func (r *request) cursorAndLimit(query api.Query, longest uint64) (cursor string, limit uint64, err error) {
	limit = longest
	query["cursor"] = &cursor
	query["limit"] = &limit
	if err := query.Parse(r.URL.RawQuery); err != nil {
		return "", 0, errkind.Invalid.Mark(err)
	}
	if limit < 1 || limit > longest {
		return "", 0, errkind.Invalid.Errorf("the limit must be from 1 to %d", longest)
	}
	return cursor, limit, nil
}

func (r *request) page(query api.Query) (pageRange, error) {
	cursor, limit, err := r.cursorAndLimit(query, api.MaxPage)
	p := pageRange{limit: limit}
	if err != nil {
		return p, err
	}
	if cursor == "" {
		p.to, err = r.tenant.Size(r.ctx)
		return p, err
	}
	_, err = fmt.Sscanf(cursor, "%x-%x", &p.from, &p.to)
	if err != nil || p.to > format.MaxSeq {
		return p, errBadCursor
	}
	return p, nil
}

func (p pageRange) cursor(from uint64) string { return fmt.Sprintf("%x-%x", from, p.to) }

// sendPage sends as many items as fit. If all do, the listing goes on after searched.
func sendPage[T any](r *request, p pageRange, searched uint64, items iter.Seq2[T, error], seq func(T) uint64) error {
	const maxBytes = 4 << 20
	inPage := func(yield func(T, error) bool) {
		for item, err := range items {
			if err == nil && seq(item) > p.to || !yield(item, err) {
				return
			}
		}
	}
	out, err := fillPage(inPage, p.limit, maxBytes, func(item T) string { return p.cursor(seq(item)) })
	if err != nil {
		return err
	}
	if out.Next == "" && searched < p.to {
		out.Next = p.cursor(searched + 1)
	}
	return r.reply(out)
}

// fillPage takes items until the page is full. Next is then the cursor of the first that is left.
func fillPage[T any](items iter.Seq2[T, error], limit uint64, maxBytes int, cursor func(T) string) (api.Page[jsontext.Value], error) {
	var out api.Page[jsontext.Value]
	size := 0
	for item, err := range items {
		if err != nil {
			return out, err
		}
		if uint64(len(out.Items)) == limit || size > maxBytes {
			out.Next = cursor(item)
			break
		}
		text, err := encode(item)
		if err != nil {
			return out, err
		}
		out.Items = append(out.Items, text)
		size += len(text)
	}
	return out, nil
}

func listEvents(r *request) error {
	// A filter may pass over many events, and a page must come in time all the same.
	const window = 100_000
	var f record.EventFilter
	p, err := r.page(api.EventQuery(&f))
	if err != nil {
		return err
	}
	if _, err := format.ParsePeriod(f.Period); f.Period != "" && err != nil {
		return errkind.Invalid.Mark(err)
	}
	if f.ToSeq != 0 {
		p.to = min(p.to, f.ToSeq)
	}
	f.FromSeq = max(f.FromSeq, p.from, 1)
	f.ToSeq = p.to
	hasIndex := f.Run != 0 || f.Session != ""
	if !hasIndex && p.to > f.FromSeq {
		f.ToSeq = min(p.to, f.FromSeq+window)
	}
	return sendPage(r, p, f.ToSeq, r.tenant.Events(r.ctx, f), func(e record.Entry) uint64 { return e.Seq })
}

func listRuns(r *request) error {
	var f record.RunFilter
	p, err := r.page(api.RunQuery(&f))
	if err != nil {
		return err
	}
	f.FromID = max(f.FromID, p.from)
	return sendPage(r, p, p.to, r.tenant.Runs(r.ctx, f), func(run record.RunInfo) uint64 { return run.ID })
}

func listTransitions(r *request) error {
	var f record.HistoryFilter
	p, err := r.page(api.HistoryQuery(&f))
	if err != nil {
		return err
	}
	f.FromSeq = max(f.FromSeq, p.from)
	return sendPage(r, p, p.to, r.tenant.History(r.ctx, f), func(t record.Transition) uint64 { return t.AuditSeq })
}
