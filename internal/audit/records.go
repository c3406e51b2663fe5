package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

// Records are one tenant's events, with the verdict on them. They must be closed.
type Records struct {
	*evidence.Evidence
	// Warnings says, for people, where they may not hold what is expected.
	Warnings []string
	// ByOperator is set if the ledger's own keys stood in for a trust file.
	ByOperator bool
	// Scratch, if set, is the folder of an archive that is not kept.
	Scratch string
}

// OpenFile verifies the archive or package at path. An error says nothing about the evidence.
func OpenFile(ctx context.Context, path string, opts evidence.Options) (*Records, error) {
	ev, err := evidence.Open(ctx, path, opts)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, remedy.GiveArchiveOrPackage.For(errkind.NotFound.Errorf("the evidence cannot be read: %w", err))
	}
	if err != nil {
		return nil, err
	}
	ev.Progress = nil
	return &Records{Evidence: ev}, nil
}

// Close ends the reading, and removes an archive that is not kept. It may be called again.
func (r *Records) Close() {
	if r.Evidence != nil {
		r.Evidence.Close()
	}
	if r.Scratch != "" {
		_ = os.RemoveAll(r.Scratch)
	}
}

// An UnverifiedError tells of the verifier's first finding, or of the file that does not belong with the evidence.
type UnverifiedError struct {
	Verdict verify.Verdict
	First   verify.Finding
	// Mismatch, if set, says which of the auditor's files is another ledger's or tenant's.
	Mismatch string
	// Outcome says what follows from it, as "nothing is listed".
	Outcome string
}

func (e *UnverifiedError) Error() string {
	verdict := "is not established"
	if e.Verdict == verify.Failed {
		verdict = "FAILED"
	}
	if e.Mismatch != "" {
		return fmt.Sprintf("the evidence %s (%s), so %s", verdict, e.Mismatch, e.Outcome)
	}
	finding := strings.TrimSuffix(e.First.Reason+" in "+e.First.File, " in ")
	return fmt.Sprintf("the evidence %s (%s: %s), so %s", verdict, finding, e.First.Detail, e.Outcome)
}

// Check returns an [UnverifiedError] if the verifier has a finding. An empty ledger has none.
func (r *Records) Check(outcome string) error {
	if r.Report.TotalFindings == 0 {
		return nil
	}
	return errkind.Conflict.Mark(&UnverifiedError{
		Verdict:  r.Report.Verdict,
		First:    r.Report.Findings[0],
		Mismatch: explain.Mismatch(r.Report),
		Outcome:  outcome,
	})
}
