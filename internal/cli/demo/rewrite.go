package demo

import (
	"crypto/sha256"
	"errors"
	"path/filepath"
	"slices"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/merkle"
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
	h, err := s.newHistory()
	if err != nil {
		return nil, err
	}
	size := len(events)
	events = slices.DeleteFunc(change(events), func(e *format.Event) bool { return e.Action == format.ActionCheckpoint })
	// A log that is shorter than the auditor's checkpoint would give itself away.
	for last := events[len(events)-1]; len(events) < size; {
		events = append(events, &format.Event{Tenant: tenant, OccurredAt: last.OccurredAt, Subject: format.Upkeep(format.ActionHeartbeat), Meta: []byte("{}")})
	}
	for _, e := range events {
		if err := h.add(e); err != nil {
			return nil, err
		}
	}
	path, err := s.newFolder()
	if err == nil {
		err = h.export(path, events)
	}
	if err != nil {
		return nil, err
	}
	return verify.Path(s.ctx, path, opts)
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

// A history is a log that is being signed anew.
type history struct {
	origin         string
	eventKey       format.PrivateKey
	checkpointKeys []format.Signer

	tree merkle.Frontier
	last format.Hash
	runs map[uint64]*forgedRun // by their true ids
}

func (s *stage) newHistory() (*history, error) {
	keys := keyring.Keyring(filepath.Join(s.ledgerDir(), "keys"))
	public, err := keys.Read()
	if err != nil {
		return nil, err
	}
	h := &history{origin: format.Origin(s.ledger.Name(), tenant), tree: merkle.SHA256.Empty(), runs: map[uint64]*forgedRun{}}
	if h.eventKey, err = keys.EventKey(public.Current()); err == nil {
		h.checkpointKeys, err = keys.Signers(keyring.Checkpoint)
	}
	return h, err
}

// add gives an event the next place, and signs it there.
func (h *history) add(e *format.Event) error {
	if e.Seq, e.PrevHash = h.tree.Size()+1, h.last; e.InRun() {
		if err := h.fitIntoRun(e); err != nil {
			return err
		}
	}
	e.Hash = e.ComputeHash()
	e.Sig, h.last = h.eventKey.Sign(e.Signed()), e.Hash
	h.tree, _ = h.tree.Append(format.LogLeaf(e.Hash))
	return nil
}

func (h *history) fitIntoRun(e *format.Event) (err error) {
	run := h.runs[e.Run()]
	switch e.Action {
	case format.ActionRunOpen:
		var meta format.RunMeta
		if err := format.Decode(e.Meta, &meta); err != nil {
			return err
		}
		run = newForgedRun(e.Seq, merkle.SuiteNamed(meta.Suite))
		h.runs[e.Run()] = run
	case format.ActionRunSeal:
		var meta format.SealMeta
		err = format.Decode(e.Meta, &meta)
		seal, sealErr := meta.Envelope.Seal()
		meta.Envelope, err = run.seal(seal).Sign(h.eventKey), errors.Join(err, sealErr)
		e.Meta, e.PayloadHash = format.Encode(meta), sha256.Sum256(meta.Envelope.Payload)
	default:
		var step format.Step
		err = format.Decode(e.Meta, &step)
		e.Meta, e.PayloadHash = run.add(step)
	}
	e.Subject = format.RunSubject(e.Actor, e.ActorKind, e.Action, run.id)
	return err
}

func (h *history) export(path string, events []*format.Event) error {
	output, err := archive.Create(path, []string{tenant})
	if err != nil {
		return err
	}
	defer output.Discard()
	size := h.tree.Size()
	w := archive.Writer{
		Output: output, Origin: h.origin, Key: h.eventKey, Last: size, SegmentEvents: size, Tree: merkle.SHA256.Empty(),
		Cover: format.Checkpoint{Origin: h.origin, Size: size, Root: h.tree.Root()}.Sign(h.checkpointKeys...), Proofs: []format.Proof{},
	}
	for _, e := range events {
		if err := w.Add(e); err != nil {
			return err
		}
	}
	return output.Publish()
}
