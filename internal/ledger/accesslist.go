package ledger

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// An Access is a stored event that records a reading, an export or a change, with who made that.
type Access struct {
	*format.Event
	// By is zero for a command on the ledger's host that names nobody, and if ByIsErased.
	By         format.Author
	ByIsErased bool
}

// Accesses returns the newest events before a seq that have one of these actions, which the index
// deedlog_accesses must have. Its cost depends on limit, and not on the size of the ledger.
func (t *Tenant) Accesses(ctx context.Context, actions []string, before uint64, limit int) ([]Access, error) {
	seqs, err := t.ledger.Store.LatestAccesses(ctx, t.name, actions, before, limit)
	if err != nil {
		return nil, err
	}
	rows, err := t.ledger.Store.EventsAmong(ctx, t.name, seqs)
	if err != nil {
		return nil, err
	}
	authors, err := t.authorsOf(ctx, rows)
	if err != nil {
		return nil, err
	}
	var accesses []Access
	owners := map[string]string{} // by token
	for _, row := range slices.Backward(rows) {
		a := Access{Event: &row.Event}
		token := format.TokenOf(row.Actor)
		switch naming := authors[row.Seq]; {
		case row.TargetKind == "token" && token == "":
			var meta format.TokenMeta
			a.ByIsErased = format.DecodeMeta(row.Meta, &meta) != nil
			a.By.Owner = meta.By
		case naming != nil:
			a.ByIsErased = format.DecodeMeta(naming.Meta, &a.By) != nil
		case owners[token] != "":
			a.By.Owner = owners[token]
		case token != "":
			a.By.Owner, err = t.ledger.Store.Owner(ctx, token)
			if err != nil {
				return nil, err
			}
			owners[token] = a.By.Owner
		}
		accesses = append(accesses, a)
	}
	return accesses, nil
}

// authorsOf returns, by seq, the events whose meta says who made each of these: the event itself, or the one before it.
func (t *Tenant) authorsOf(ctx context.Context, rows []*store.Row) (map[uint64]*store.Row, error) {
	authors := map[uint64]*store.Row{}
	var beforeChanges []uint64
	for _, row := range rows {
		switch row.Action {
		case format.ActionAccess, format.ActionVaultRead, format.ActionReview:
			authors[row.Seq] = row
		default:
			beforeChanges = append(beforeChanges, row.Seq-1)
		}
	}
	earlier, err := t.ledger.Store.EventsAmong(ctx, t.name, beforeChanges)
	for _, row := range earlier {
		if row.Action == format.ActionAuthor {
			authors[row.Seq+1] = row
		}
	}
	return authors, err
}
