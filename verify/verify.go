// Package verify checks deedlog evidence offline: an archive of events, a package
// of one with documents about it, the capsule of one run, or a proof.
//
// The verdict is a function of the evidence and of what the auditor holds apart
// from it: a trust file, and any checkpoints and proofs. Nothing in the evidence
// is trusted as a key. The package opens no socket and links no database.
//
//	trust, _ := os.ReadFile("trust.json")
//	report, err := verify.Path(ctx, "evidence", verify.Options{Trust: trust})
//	if err != nil {
//		// The evidence or an option could not be read. There is no verdict.
//	}
//	if report.Verdict != verify.Verified {
//		// report.Findings says why.
//	}
//
// A verified report proves that the records it covers are unchanged and signed
// by the pinned keys. That no record is missing is a separate claim, which needs
// a checkpoint that the auditor kept or that witnesses cosigned: see [Claims].
package verify

import (
	"context"
	"io"
	"io/fs"

	"github.com/deedlog/deedlog/internal/verifier/input"
)

// Options is what the auditor brings, apart from the evidence.
type Options struct {
	// Trust is the trust file. If it is nil, signatures go unchecked and the
	// verdict is at best [NotEstablished].
	Trust []byte
	// Checkpoints are signed notes that were kept outside the ledger.
	Checkpoints [][]byte
	// Proofs are consistency proofs that join those checkpoints to the evidence.
	Proofs [][]byte
	// Disclosure, if set, is a file of steps and their content, each of which
	// must be in the evidence. [Report.Disclosed] then holds them.
	Disclosure []byte
	// Period, if set, must lie wholly within the evidence. It is in UTC, as
	// "2026", "2026-Q2", "2026-06", "2026-06-02" or "2026-04-01..2026-07-01",
	// where the second date is the first day left out.
	Period string
	// AsOf is when the auditor received the checkpoint, in UTC: a day such as "2026-07-03", or a
	// time such as "2026-07-03T09:30:00Z". If it is empty, the clock is read. No period is complete
	// by an event that is dated over five minutes later.
	AsOf string
	// Progress, if set, is told now and then how many bytes have been read.
	Progress func(done, total int64)
}

// Path checks an archive or a package, in a folder or a zip file, or a file that
// [Reader] takes. It tells them apart by their content.
func Path(ctx context.Context, path string, opts Options) (*Report, error) {
	c, err := input.Open(path, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if c.JSON != nil {
		return Reader(ctx, c.JSON, opts)
	}
	report, err := FS(ctx, c.Files, opts)
	if err != nil {
		return nil, err
	}
	if err := c.CheckRest(ctx); err != nil {
		return nil, err
	}
	return report, nil
}

// FS checks the archive or package in a file system. An error means that something
// could not be read, and says nothing about the evidence: damage is in the report.
func FS(ctx context.Context, evidence fs.FS, opts Options) (*Report, error) {
	v, err := newVerifier(opts)
	if err != nil {
		return nil, err
	}
	layout, err := readLayout(evidence)
	if err != nil {
		return nil, err
	}
	v.files = &files{fs: evidence, total: layout.bytes, progress: opts.Progress}
	report := &Report{Evidence: Archive, Ranges: map[string]Range{}, Unchecked: layout.unchecked}
	if err := v.checkArchive(ctx, layout, report); err != nil {
		return nil, err
	}
	v.checkUnanswered(report)
	v.conclude(report)
	return report, nil
}

// Reader checks evidence that is one JSON file: a capsule, an inclusion proof,
// or a consistency proof between two of the checkpoints in opts. As with [FS],
// an error says nothing about the evidence.
func Reader(ctx context.Context, evidence io.Reader, opts Options) (*Report, error) {
	v, err := newVerifier(opts)
	if err != nil {
		return nil, err
	}
	report := &Report{Ranges: map[string]Range{}}
	if err := v.newDocument(ctx, evidence).check(report); err != nil {
		return nil, err
	}
	v.conclude(report)
	return report, nil
}
