package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// An import notices edits by the commitments that the steps have anyway, so it needs no
// state of its own. While it records a file, it notes which recorded step each of the file's
// steps is, and whether the line is still the same. At the end it looks for differences.

// editedName is the name of the step that records differences.
const editedName = "transcript_edited"

// differencesPerStep keeps such a step within the limit on meta.
const differencesPerStep = 1000

// startComparing must be called before any file is read.
func (im *importer) startComparing(ctx context.Context) error {
	found, err := im.ledger.FindImported(ctx, imported.Keys{})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
		im.warn("The server is too old to tell whether a transcript was edited since its import. Upgrade it.")
		return nil
	}
	im.comparing, im.sizeAtStart = true, found.Size
	return err
}

// isLine reports whether a step with this label stands for a line of its own thread's file.
// A broken line names no thread, and a subagent's end is in its parent's file.
func isLine(label string) bool { return label != "unparsed_line" && label != "ended" }

// noteBatch adds the steps that have just been offered to the ledger to the file's readings.
func (im *importer) noteBatch(ctx context.Context, batch []pending, receipts []record.Receipt) error {
	// Cursor writes its transcripts anew, by rules that are not known.
	isComparable := source.KindOf(im.session.source) == source.Transcript && im.session.source != source.CursorTranscript
	if !im.comparing || !isComparable {
		return nil
	}
	known := imported.Keys{Source: im.session.source, Session: im.session.id}
	for i, step := range batch {
		if receipts[i].Seq == 0 {
			known.Keys = append(known.Keys, step.Key)
		}
	}
	var found imported.Found
	if len(known.Keys) > 0 {
		var err error
		found, err = im.ledger.FindImported(ctx, known)
		if err != nil {
			return err
		}
	}
	for i, step := range batch {
		isNew := receipts[i].Seq != 0
		var recorded imported.Step
		if !isNew {
			recorded, found.Steps = found.Steps[0], found.Steps[1:]
		}
		im.file.noteRewind(step.Step, max(receipts[i].Seq, recorded.Seq))
		label := imported.Label(string(step.Kind), step.Name, step.Status)
		if step.IsAddition || step.Content["source"] == nil || !isLine(label) {
			continue
		}
		r := im.file.of(thread{im.session, step.Agent})
		if isNew {
			r.steps = append(r.steps, seenStep{seq: receipts[i].Seq})
		} else {
			r.steps = append(r.steps, seen(im.session.source, step.Step.Step, recorded))
			r.anyKnown = true
			r.incomplete = r.incomplete || recorded.Seq == 0
		}
	}
	return nil
}

// recordEdits compares every file that was read with the ledger.
func (im *importer) recordEdits(ctx context.Context) error {
	if !im.comparing || im.After != "" {
		return nil
	}
	var sessions []sessionID
	bySession := map[sessionID][]*reading{}
	for _, r := range im.readings {
		if bySession[r.sessionID] == nil {
			sessions = append(sessions, r.sessionID)
		}
		bySession[r.sessionID] = append(bySession[r.sessionID], r)
	}
	for _, session := range sessions {
		if err := im.recordEditsOf(ctx, session, bySession[session]); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) recordEditsOf(ctx context.Context, session sessionID, readings []*reading) error {
	query := imported.Range{Source: session.source, Session: session.id, To: format.MaxSeq}
	if !slices.ContainsFunc(readings, func(r *reading) bool { return r.anyKnown }) {
		query.To = im.sizeAtStart // what has just been recorded cannot differ
	}
	byAgent, err := im.outline(ctx, query)
	if err != nil {
		return err
	}
	if session.source == source.CopilotTranscript {
		readings = withVanishedAgents(readings, byAgent)
	}
	for _, r := range readings {
		if r.isCopy {
			continue
		}
		c := comparison{reading: r, expected: byAgent[r.agent], sizeAtStart: im.sizeAtStart}
		for _, other := range readings {
			if other != r && other.thread == r.thread {
				c.others = append(c.others, other)
			}
		}
		if err := im.recordDifferences(ctx, r, c.differences()); err != nil {
			return err
		}
	}
	return nil
}

// withVanishedAgents is for a client that keeps all threads of a session in one file. It adds
// an empty reading for each subagent of which no line is left.
func withVanishedAgents(readings []*reading, recorded map[string][]imported.Entry) []*reading {
	first := readings[0]
	for _, agent := range slices.Sorted(maps.Keys(recorded)) {
		if !slices.ContainsFunc(readings, func(r *reading) bool { return r.agent == agent }) {
			empty := *first
			empty.agent, empty.steps = agent, nil
			readings = append(readings, &empty)
		}
	}
	return readings
}

// outline returns a session's recorded lines in order, by agent.
func (im *importer) outline(ctx context.Context, query imported.Range) (map[string][]imported.Entry, error) {
	var entries []imported.Entry
	for more := true; more; {
		page, err := im.ledger.OutlineImported(ctx, query)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page.Entries...)
		query.From = page.Next
		more = page.Next != imported.Place{}
	}
	slices.SortFunc(entries, func(a, b imported.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	byAgent := map[string][]imported.Entry{}
	for _, e := range entries {
		if isLine(e.Label) {
			byAgent[e.Agent] = append(byAgent[e.Agent], e)
		}
	}
	return byAgent, nil
}

// key makes each difference count once, whatever else happens to the file or the session.
func (d difference) key() string {
	return fmt.Sprintf("%s/%s/%d/%x", editedName, d.how, d.seq, d.digest)
}

// recordDifferences records those that are new, and warns of all. After a crash in between,
// the next import finds the same ones, and records the rest.
func (im *importer) recordDifferences(ctx context.Context, r *reading, all []difference) error {
	if len(all) == 0 {
		return nil
	}
	for some := range slices.Chunk(all, differencesPerStep) {
		fresh, err := im.unrecorded(ctx, r.sessionID, some)
		if err != nil {
			return err
		}
		if len(fresh) == 0 {
			continue
		}
		if err := im.add(ctx, editedStep(r.thread, fresh)); err != nil {
			return err
		}
	}
	if !slices.Contains(im.summary.Edited, r.path) {
		im.summary.Edited = append(im.summary.Edited, r.path)
	}
	im.warn("%s was edited since its import: %s. The ledger keeps what it had, and notes the edit in a step named %s.",
		r.path, describe(all), editedName)
	return im.flush(ctx)
}

func (im *importer) unrecorded(ctx context.Context, session sessionID, all []difference) ([]difference, error) {
	query := imported.Keys{Source: session.source, Session: session.id}
	for _, d := range all {
		query.Keys = append(query.Keys, d.key())
	}
	found, err := im.ledger.FindImported(ctx, query)
	if err != nil {
		return nil, err
	}
	var fresh []difference
	for i, d := range all {
		if found.Steps[i].Seq == 0 {
			fresh = append(fresh, d)
		}
	}
	return fresh, nil
}

// editedStep names the steps by their seqs, and holds nothing of the file.
func editedStep(t thread, differences []difference) source.Step {
	s := source.NewStep(record.Other, editedName)
	s.Source, s.Session, s.Agent = t.source, t.id, t.agent
	s.Key = differences[0].key()
	for _, d := range differences[1:] {
		s.Covers = append(s.Covers, d.key())
	}
	for how, seqs := range seqsByHow(differences) {
		s.Attrs[how] = seqs
	}
	return s
}

func seqsByHow(differences []difference) map[string][]uint64 {
	seqs := map[string][]uint64{}
	for _, d := range differences {
		seqs[d.how] = append(seqs[d.how], d.seq)
	}
	for _, list := range seqs {
		slices.Sort(list)
	}
	return seqs
}

// describe returns a text such as "1 step changed (event 7), 2 steps removed (events 9, 10)".
func describe(differences []difference) string {
	var parts []string
	byHow := seqsByHow(differences)
	for _, how := range []string{changed, removed, inserted} {
		seqs := byHow[how]
		if len(seqs) == 0 {
			continue
		}
		events := "events"
		if len(seqs) == 1 {
			events = "event"
		}
		steps := usertext.Count(len(seqs), "step", "steps")
		parts = append(parts, fmt.Sprintf("%s %s (%s %s)", steps, how, events, firstFew(seqs)))
	}
	return strings.Join(parts, ", ")
}
