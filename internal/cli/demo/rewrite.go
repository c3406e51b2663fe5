package demo

import (
	"path/filepath"
	"slices"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// rewrite does what the holder of every key can do: it changes the ledger's
// events, signs the result as a sound history, and has an archive of it verified.
func (s *stage) rewrite(change func([]*format.Event) []*format.Event, opts verify.Options) (*verify.Report, error) {
	events, err := s.events()
	if err != nil {
		return nil, err
	}
	size := len(events)
	isCheckpoint := func(e *format.Event) bool { return e.Action == format.ActionCheckpoint }
	events = slices.DeleteFunc(change(events), isCheckpoint)
	// A log that is shorter than the auditor's checkpoint would give itself away.
	for len(events) < size {
		events = append(events, &format.Event{
			Tenant:     tenant,
			OccurredAt: events[len(events)-1].OccurredAt,
			Subject:    format.Upkeep(format.ActionHeartbeat),
			Meta:       []byte("{}"),
		})
	}
	path, err := s.newFolder()
	if err != nil {
		return nil, err
	}
	if err := s.exportAsHistory(path, events); err != nil {
		return nil, err
	}
	return verify.Path(s.ctx, path, opts)
}

// exportAsHistory signs events with the ledger's own keys, and writes an archive of them all.
func (s *stage) exportAsHistory(path string, events []*format.Event) error {
	keys := keyring.Keyring(filepath.Join(s.ledgerDir(), "keys"))
	public, err := keys.Read()
	if err != nil {
		return err
	}
	eventKey, err := keys.EventKey(public.Current())
	if err != nil {
		return err
	}
	checkpointKeys, err := keys.Signers(keyring.Checkpoint)
	if err != nil {
		return err
	}
	log := forger.NewLog(s.ledger.Name(), tenant)
	if err := log.Rewrite(events, eventKey); err != nil {
		return err
	}
	out, err := archive.Create(path, []string{tenant})
	if err != nil {
		return err
	}
	defer out.Discard()
	cover := log.Checkpoint(log.Size()).Sign(checkpointKeys...)
	return log.Export(out, format.Span{From: 1, To: log.Size()}, eventKey, cover)
}

func (s *stage) events() (events []*format.Event, err error) {
	for entry, err := range s.ledger.Events(s.ctx, tenant, record.EventFilter{}) {
		if err != nil {
			return nil, err
		}
		line, _ := entry.MarshalJSON() // it never fails
		e, _, err := format.ParseLine(append(line, '\n'))
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}
