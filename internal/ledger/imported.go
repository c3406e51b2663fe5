package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// FindImported returns the steps that the caller has recorded under some keys.
func (t *Tenant) FindImported(ctx context.Context, q imported.Keys) (imported.Found, error) {
	size, err := t.Size(ctx)
	if err != nil || len(q.Keys) == 0 {
		return imported.Found{Size: size}, err
	}
	seqs, err := t.seqsOfKeys(ctx, q)
	if err != nil {
		return imported.Found{}, err
	}
	bySeq := map[uint64]imported.Step{}
	for _, seq := range seqs {
		bySeq[seq] = imported.Step{Seq: seq}
	}
	for _, span := range spansOver(seqs) {
		for row, err := range t.Log().Events(ctx, store.Query{Span: span}) {
			if err != nil {
				return imported.Found{}, err
			}
			if _, wanted := bySeq[row.Seq]; wanted {
				bySeq[row.Seq] = importedStep(row)
			}
		}
	}
	found := imported.Found{Size: size}
	for _, seq := range seqs {
		found.Steps = append(found.Steps, bySeq[seq])
	}
	return found, nil
}

// seqsOfKeys looks only among the keys of the caller's own owner. It stores nothing.
func (t *Tenant) seqsOfKeys(ctx context.Context, q imported.Keys) ([]uint64, error) {
	sender := t.caller.sender()
	of := format.RunMeta{Source: q.Source, Session: q.Session}
	return commit(ctx, t, store.Needs{Size: len(q.Keys)}, func(tx *store.Tx) ([]uint64, error) {
		wanted := make([]store.StepKey, len(q.Keys))
		for i, key := range q.Keys {
			wanted[i] = store.StepKey{Key: key}
		}
		keys, err := tx.StepKeys(of, sender, wanted)
		if err != nil {
			return nil, err
		}
		seqs := make([]uint64, len(wanted))
		for i, key := range wanted {
			seqs[i] = keys.Own(key)
		}
		return seqs, nil
	})
}

// spansOver returns a few spans that hold all of the seqs but 0, and not many others.
func spansOver(seqs []uint64) []format.Span {
	const maxGap = 16
	var spans []format.Span
	for _, seq := range slices.Sorted(slices.Values(seqs)) {
		last := len(spans) - 1
		switch {
		case seq == 0:
		case last >= 0 && seq-spans[last].To <= maxGap:
			spans[last].To = seq
		default:
			spans = append(spans, format.Span{From: seq, To: seq})
		}
	}
	return spans
}

// comparableStep decodes a step that commits to its line, and still has the salt for that.
// One that was erased, or that a recovery has replayed, has no salts.
func comparableStep(row *store.Row) (step format.Step, ok bool) {
	if len(row.Salts) == 0 || format.DecodeMeta(row.Meta, &step) != nil {
		return format.Step{}, false
	}
	_, ok = step.Content["source"]
	return step, ok
}

func importedStep(row *store.Row) imported.Step {
	found := imported.Step{Seq: row.Seq}
	step, ok := comparableStep(row)
	if !ok {
		return found
	}
	found.Commitments = map[string]imported.Commitment{}
	for role, c := range vault.Salted(step.Content, row.Salts) {
		found.Commitments[role] = imported.Commitment(c)
	}
	if record.Kind(step.Kind) != record.LLMCall {
		return found
	}
	found.Tokens = map[string]uint32{}
	attrs := step.AllAttrs()
	for attr := range attrs {
		if strings.HasSuffix(attr, "_tokens") {
			found.Tokens[attr] = format.Attr[uint32](attrs, attr)
		}
	}
	return found
}

// OutlineImported returns a page of the steps that the caller has recorded in a session, run by run.
func (t *Tenant) OutlineImported(ctx context.Context, q imported.Range) (imported.Outline, error) {
	const eventsPerPage = 10_000
	runs, err := t.ownRuns(ctx, store.RunQuery{Source: q.Source, Session: q.Session, FromID: q.From.Run})
	if err != nil {
		return imported.Outline{}, err
	}
	var outline imported.Outline
	events := 0
	for _, run := range runs {
		span := format.Span{From: run, To: q.To}
		if run == q.From.Run {
			span.From = q.From.Seq
		}
		for row, err := range t.Log().Events(ctx, store.Query{Span: span, Run: run}) {
			if err != nil {
				return imported.Outline{}, err
			}
			at := imported.Place{Run: run, Seq: row.Seq}
			if events == eventsPerPage {
				outline.Next = at
				return outline, nil
			}
			events++
			if step, ok := comparableStep(row); ok {
				label := imported.Label(step.Kind, step.Name, step.Status)
				outline.Entries = append(outline.Entries, imported.Entry{Place: at, Agent: step.Agent, Label: label})
			}
		}
	}
	return outline, nil
}

// ownRuns returns the ids of a session's runs that are of the caller's owner, or for a caller
// with no token, of no token.
func (t *Tenant) ownRuns(ctx context.Context, q store.RunQuery) ([]uint64, error) {
	if q.Session == "" {
		return nil, errNoSession
	}
	by := t.caller.token
	var ids []uint64
	for run, err := range t.ledger.Store.Runs(ctx, t.name, q) {
		if err != nil {
			return nil, err
		}
		isOwn := run.Token() == by.ID
		if !isOwn && run.Token() != "" && by.ID != "" {
			token, err := t.ledger.Store.Token(ctx, run.Token())
			if err != nil {
				return nil, err
			}
			isOwn = token.Owner == by.Owner
		}
		if isOwn {
			ids = append(ids, run.ID)
		}
	}
	return ids, nil
}
