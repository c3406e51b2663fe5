//go:build js

package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"syscall/js"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/verify"
)

// A reader holds what one auditor has put in the page's boxes, first verified and then opened.
type reader struct {
	name          string
	hasCheckpoint bool
	checked       *evidence.Checked // nil for a capsule or a proof

	screens http.Handler // of one tenant
	tell    progress     // of the request under way
	lastErr error        // with which the console has ended that request
}

// verify answers with the verifier's report as JSON, or with its refusal.
func (r *reader) verify(ctx context.Context, job js.Value, tell progress) (any, error) {
	opts := verify.Options{
		Trust:       optionalBytes(job.Get("trust")),
		Checkpoints: listOfBytes(job.Get("checkpoints")),
		Proofs:      listOfBytes(job.Get("proofs")),
		Disclosure:  optionalBytes(job.Get("disclosure")),
		Period:      job.Get("period").String(),
		AsOf:        job.Get("asOf").String(),
		Progress:    tell,
	}
	r.name = job.Get("name").String()
	r.hasCheckpoint = len(opts.Checkpoints) > 0
	report, refusal := r.check(ctx, job.Get("evidence"), opts)
	if refusal != nil {
		return map[string]any{"refusal": refusal.Error()}, nil //nolint:nilerr // an error would say that the verifier did not run
	}
	// The page shows a disclosure itself. The screens and documents are about the evidence alone, as the program's are.
	report.Disclosed = nil
	text, err := json.Marshal(report)
	return map[string]any{"report": string(text)}, err
}

func (r *reader) check(ctx context.Context, chosen js.Value, opts verify.Options) (*verify.Report, error) {
	container, err := r.containerOf(chosen, opts.Progress)
	if err != nil {
		return nil, err
	}
	if container.JSON != nil {
		return verify.Reader(ctx, container.JSON, opts)
	}
	r.checked, err = evidence.Check(ctx, container, evidence.Options{Options: opts})
	if err != nil {
		return nil, err
	}
	return r.checked.Report, nil
}

// containerOf takes a file, or a folder as a list of its files.
func (r *reader) containerOf(chosen js.Value, tell progress) (*input.Container, error) {
	if chosen.InstanceOf(js.Global().Get("Array")) {
		return &input.Container{Files: newFolder(chosen)}, nil
	}
	file := newBlob(r.name, chosen)
	return input.Of(r.name, io.NewSectionReader(file, 0, file.size), tell)
}

func optionalBytes(array js.Value) []byte {
	if array.IsUndefined() {
		return nil
	}
	return bytesOf(array)
}

func listOfBytes(arrays js.Value) (list [][]byte) {
	for i := range arrays.Length() {
		list = append(list, bytesOf(arrays.Index(i)))
	}
	return list
}
