package importer

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A ledger may hold the first release's reading of a file. An import amends that reading with
// additions, which are the steps that it lacks, and with corrections, which are second readings
// of the steps that it got wrong. Neither commits to a line of a transcript, so neither takes
// part in the search for edits. And neither is recorded beside a step that was erased.

// A pending step waits in the batch.
type pending struct {
	source.Step
	// neighbour is the key of the nearest step of which the ledger can tell whether it was erased:
	// one that commits to its line, and is no addition. For most steps that is their own key.
	neighbour string
}

// offered returns the step as it is given to the ledger.
func (p pending) offered() record.Step {
	step := p.Recordable()
	if p.IsAddition && source.KindOf(p.Source) == source.Transcript {
		step.Content = withoutLine(step.Content)
	}
	return step
}

func (p pending) correction() record.Step {
	step := p.Step.Step
	step.Key = p.CorrectionKey()
	step.Covers = nil
	step.Content = withoutLine(step.Content)
	step.Attrs = maps.Clone(step.Attrs)
	step.Attrs["replaces"] = string(p.Was)
	return step
}

// lackedShape reports whether the first release made this step of a transcript, and knew less of its command.
func lackedShape(s source.Step) bool {
	// A step that covers another has a spare to replace it.
	isAmendedAnyway := s.Was != "" || s.IsAddition || s.Covers != nil
	wasReadThen := s.Source == source.ClaudeTranscript || s.Source == source.CodexTranscript
	if isAmendedAnyway || !wasReadThen {
		return false
	}
	// The commands of one script differ only in their order, so each needs a correction if one does.
	return s.ShapeSaysMore() || s.Kind == record.Other && s.Name == "script_command"
}

func withoutLine(content map[string][]byte) map[string][]byte {
	content = maps.Clone(content)
	delete(content, "source")
	return content
}

// enqueue adds a step to the batch. An addition's neighbour is the step before it, or else the one after it.
func (im *importer) enqueue(s source.Step) {
	if !s.IsAddition && s.Content["source"] != nil {
		for i := len(im.batch) - 1; i >= 0 && im.batch[i].neighbour == ""; i-- {
			im.batch[i].neighbour = s.Key
		}
		im.lastKeys[im.session] = s.Key
	}
	im.batch = append(im.batch, pending{Step: s, neighbour: im.lastKeys[im.session]})
}

// A keyState is what the ledger has under a key.
type keyState byte

const (
	absent keyState = iota
	intact
	edited // the step is intact, and its line has changed since
	erased
	untold // the server does not say
)

// neighbourStates asks about the neighbours of the batch's amendments.
func (im *importer) neighbourStates(ctx context.Context) (map[string]keyState, error) {
	states := map[string]keyState{}
	for _, p := range im.batch {
		if p.neighbour != "" && (p.IsAddition || p.Was != "") {
			states[p.neighbour] = untold
		}
	}
	if len(states) == 0 || !im.comparing {
		return states, nil
	}
	keys := slices.Collect(maps.Keys(states))
	found, err := im.ledger.FindImported(ctx, imported.Keys{Source: im.session.source, Session: im.session.id, Keys: keys})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusBadRequest {
		return states, nil // it answers only about transcripts
	}
	if err != nil {
		return nil, err
	}
	recorded := map[string]imported.Step{}
	for i, step := range found.Steps {
		recorded[keys[i]] = step
		switch {
		case step.Seq == 0:
			states[keys[i]] = absent
		case len(step.Commitments) > 0:
			states[keys[i]] = intact
		default:
			states[keys[i]] = erased
		}
	}
	for _, p := range im.batch {
		if p.Was != "" && states[p.Key] == intact && p.differsFrom(recorded[p.Key]) {
			states[p.Key] = edited
		}
	}
	return states, nil
}

// differsFrom keeps an edit of a transcript from passing for a correction.
func (p pending) differsFrom(recorded imported.Step) bool {
	if source.KindOf(p.Source) != source.Transcript || recorded.CommitsTo("source", p.Content["source"]) {
		return false
	}
	return seen(p.Source, p.Step.Step, recorded).likeness == different
}

// recordBatch records the batch, with those of its amendments that may be recorded.
func (im *importer) recordBatch(ctx context.Context) error {
	states, err := im.neighbourStates(ctx)
	if err != nil {
		return err
	}
	isKeptElsewhere, err := im.keptElsewhere(ctx)
	if err != nil {
		return err
	}
	var first, waiting []pending
	for _, p := range im.batch {
		switch {
		case isKeptElsewhere[p.Key]:
		case p.IsAddition && states[p.neighbour] == erased:
		case p.IsAddition && states[p.neighbour] == untold:
			waiting = append(waiting, p)
		default:
			first = append(first, p)
		}
	}
	steps := make([]record.Step, len(first))
	for i, p := range first {
		steps[i] = p.offered()
	}
	receipts, err := im.record(ctx, steps)
	if err != nil {
		return err
	}
	if err := im.noteBatch(ctx, first, receipts); err != nil {
		return err
	}
	var later []record.Step
	for i, p := range first {
		if receipts[i].Seq != 0 {
			states[p.Key] = absent // so it cannot have been erased
			continue
		}
		// A reply may have grown since it was recorded. The keys of these are known, so
		// they add no step, and the vault takes the form that was committed to.
		if im.Backfill {
			later = append(later, otherForms(p.Step)...)
		}
		if p.Was != "" && states[p.neighbour] == intact {
			later = append(later, p.correction())
		}
		if p.Was != "" && states[p.neighbour] == untold {
			im.unamended = true
		}
	}
	for _, p := range waiting {
		if states[p.neighbour] == untold {
			im.unamended = true
		} else {
			later = append(later, p.offered())
		}
	}
	_, err = im.record(ctx, later)
	return err
}
