package timeline

import (
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// eventRows makes the rows of events that are no steps.
func eventRows(events []record.Entry) (rows []*record.Row) {
	fileOps := map[uint64]*record.Row{}
	for _, e := range events {
		family, name, _ := strings.Cut(e.Action, ".")
		row := eventRow(e, family, name)
		var op format.FileOp
		switch {
		case family == "session":
			var t format.Transition
			_ = format.DecodeMeta(e.Meta, &t) // an erased one has no detail
			row.Detail = strings.ReplaceAll(t.Detail, "-", " ")
		case e.Action == format.ActionReview:
			describeReview(row, e)
		case family != "workspace":
			row.Kind, row.Name = "event", e.Action
		case format.DecodeMeta(e.Meta, &op) != nil:
			row.Detail = Lack(e.ErasedBy)
		case fileOps[op.Of] != nil:
			failed := fileOps[op.Of]
			failed.Outcome = "failed: " + op.Error
			failed.Seqs = append(failed.Seqs, e.Seq)
			continue
		default:
			row.Detail, row.User, row.Person, row.Host = op.Detail(), op.User, op.User, op.Host
			fileOps[e.Seq] = row
		}
		rows = append(rows, row)
	}
	return rows
}

func describeReview(row *record.Row, e record.Entry) {
	row.Kind, row.Name = "event", "review"
	var review format.Review
	if format.DecodeMeta(e.Meta, &review) != nil {
		row.Detail = Lack(e.ErasedBy)
		return
	}
	row.Person = review.Reviewer()
	row.Detail = review.Finding + ": " + review.Note
}

func eventRow(e record.Entry, kind, name string) *record.Row {
	return &record.Row{
		Time:    e.OccurredAt,
		Kind:    kind,
		Name:    name,
		Sources: []string{filter.WithoutToken(e.Actor)},
		Tokens:  lists.Union(nil, format.TokenOf(e.Actor)),
		Seqs:    []uint64{e.Seq},
	}
}
