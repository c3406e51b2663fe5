package server

import (
	"bytes"
	"cmp"
	"io"
	"net/url"
	"strconv"
	"sync"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// evidence sends the very file that an auditor verifies.
func (r *request) evidence(ev record.Evidence, err error) error {
	if err != nil {
		return err
	}
	for _, warning := range ev.Warnings {
		r.warn(warning)
	}
	return r.send(jsonType, ev.File)
}

func (r *request) warn(warning string) { r.w.Header().Add(api.HeaderWarning, url.PathEscape(warning)) }

func noteOf(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

func notesOf(texts []string) (notes [][]byte) {
	for _, text := range texts {
		notes = append(notes, []byte(text))
	}
	return notes
}

func trust(r *request) error {
	file, err := r.tenant.Trust(r.ctx)
	return r.evidence(record.Evidence{File: file}, err)
}

func checkpoint(r *request) error {
	in, err := decode[api.Checkpoint](r)
	if err != nil {
		return err
	}
	note, err := anchoring.Checkpoint(r.ctx, r.tenant, record.CheckpointOptions{Witnessed: in.Witnessed, Warn: r.warn})
	if err != nil {
		return err
	}
	return r.send("text/plain; charset=utf-8", note)
}

func proveEvent(r *request) error {
	in, err := decode[api.Inclusion](r)
	if err != nil {
		return err
	}
	opts := record.ProveOptions{WithholdMeta: in.WithholdMeta, Checkpoint: noteOf(in.Checkpoint)}
	proof, err := export.ProveEvent(r.ctx, r.tenant, in.Seq, opts)
	if err != nil {
		return err
	}
	return r.evidence(proof, r.tenant.RecordAccess(r.ctx, format.AccessProof, map[string]string{"seq": seqText(in.Seq)}))
}

func proveConsistency(r *request) error {
	in, err := decode[api.Consistency](r)
	if err != nil {
		return err
	}
	return r.evidence(export.ProveConsistency(r.ctx, r.tenant, in.From, in.To, notesOf(in.Checkpoints)...))
}

func capsule(r *request) error {
	run, err := r.run()
	if err != nil {
		return err
	}
	in, err := decode[api.Capsule](r)
	if err != nil {
		return err
	}
	opts := record.CapsuleOptions{Only: string(in.Only), Checkpoint: noteOf(in.Checkpoint)}
	file, err := export.Capsule(r.ctx, r.tenant, run, opts)
	if err != nil {
		return err
	}
	return r.evidence(file, r.tenant.RecordAccess(r.ctx, format.AccessCapsule, map[string]string{"run": seqText(run)}))
}

// seqText returns "" for 0, which is no seq.
func seqText(seq uint64) string {
	if seq == 0 {
		return ""
	}
	return strconv.FormatUint(seq, 10)
}

// A recordedWriter records an export before its first byte. So one that is refused leaves no event, and an
// archive ends where it would have without that event, as at a checkpoint that the auditor has just taken.
type recordedWriter struct {
	to     io.Writer
	record func() error // which does its work once
}

func (w recordedWriter) Write(p []byte) (int, error) {
	if err := w.record(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}

// hasTooManySegments bounds an export's memory, since a zip file's writer remembers each file in it.
func hasTooManySegments(in api.Export, size uint64) bool {
	const maxSegments = 100_000
	if in.SegmentEvents == 0 {
		return false
	}
	to := min(size, cmp.Or(in.ToSeq, size))
	events := to - min(to, in.FromSeq)
	return events/in.SegmentEvents > maxSegments
}

func exportArchive(r *request) error {
	in, err := decode[api.Export](r)
	if err != nil {
		return err
	}
	size, err := r.tenant.Size(r.ctx)
	if err != nil {
		return err
	}
	if hasTooManySegments(in, size) {
		return errkind.Invalid.Errorf("the archive would be over the limit of 100,000 segments; put more events in each")
	}
	r.w.Header().Set("Content-Type", "application/zip")
	r.w.Header().Set("Trailer", api.TrailerExport)
	of := map[string]string{"period": string(in.Period), "from_seq": seqText(in.FromSeq), "to_seq": seqText(in.ToSeq)}
	out := recordedWriter{r, sync.OnceValue(func() error { return r.tenant.RecordAccess(r.ctx, format.AccessArchive, of) })}
	exported, err := export.Zip(r.ctx, r.ledger, r.tenant.Caller(), out, record.ExportOptions{
		Tenants: []string{r.tenant.Name()}, FromSeq: in.FromSeq, ToSeq: in.ToSeq, Period: string(in.Period),
		WithholdMeta: in.WithholdMeta, SegmentEvents: in.SegmentEvents, Checkpoints: notesOf(in.Checkpoints),
		ForReading: in.ForReading,
	})
	if err != nil {
		r.w.Header().Del("Trailer")
		return err
	}
	summary, err := encode(exported[0])
	r.w.Header().Set(api.TrailerExport, string(bytes.TrimSpace(summary)))
	return err
}
