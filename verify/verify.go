// Package verify checks deedlog evidence offline.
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
// a checkpoint that the auditor kept: see [Claims].
package verify

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/deedlog/deedlog/internal/chain"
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
	// Period, if set, must lie wholly within the evidence. It is in UTC, as
	// "2026", "2026-Q2", "2026-06", "2026-06-02" or "2026-04-01..2026-07-01",
	// where the second date is the first day left out.
	Period string
	// Progress, if set, is told now and then how many bytes have been read.
	Progress func(done, total int64)
}

// Path checks the archive in a folder or a zip file.
func Path(ctx context.Context, path string, opts Options) (*Report, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return FS(ctx, os.DirFS(path), opts)
	}
	zipped, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is neither a folder nor a whole zip file; give the folder or zip that the export wrote", path)
	} else if err != nil {
		return nil, err
	}
	defer zipped.Close()
	for _, f := range zipped.File {
		const encrypted = 1
		if f.Flags&encrypted != 0 || f.Method != zip.Store && f.Method != zip.Deflate {
			return nil, fmt.Errorf("%s is encrypted, or compressed in an unusual way; unpack it, and check the folder", path)
		}
	}
	return FS(ctx, zipped, opts)
}

// FS checks the archive in a file system. An error means that something could
// not be read, and says nothing about the evidence: damage is in the report.
func FS(ctx context.Context, evidence fs.FS, opts Options) (*Report, error) {
	held, err := parseOptions(opts)
	if err != nil {
		return nil, err
	}
	layout, err := readLayout(evidence)
	if err != nil {
		return nil, err
	}
	v := &verifier{held: held, files: &files{fs: evidence, total: layout.bytes, progress: opts.Progress}}
	report := &Report{Ranges: map[string]Range{}, Unchecked: layout.unchecked}
	if len(layout.tenants) == 0 {
		v.findings.AddAfter(0, chain.Finding{Reason: chain.NoEvents, Detail: "there is no <tenant>/seg-*.jsonl file here"})
	}
	complete := true
	for _, folder := range layout.tenants {
		t := v.newTenant(folder)
		r, whole, err := t.check(ctx)
		if err != nil {
			return nil, err
		}
		report.Ranges[folder.tenant], complete = r, complete && whole
	}
	v.checkAbsentTenants(report.Ranges)
	v.conclude(report, complete)
	return report, nil
}

// A verifier is the state of one verification that all tenants share.
type verifier struct {
	held
	files    *files
	findings chain.Findings

	trustMayBeWrong bool
}

func (v *verifier) conclude(r *Report, complete bool) {
	r.Findings, r.TotalFindings = []Finding{}, v.findings.Total()
	for _, f := range v.findings.List() {
		r.Findings = append(r.Findings, Finding(f))
	}
	if v.period != nil {
		r.Period = v.period.String()
	}
	if v.trust != nil {
		r.Ledger, r.TrustFingerprint = v.trust.Ledger, v.fingerprint.String()
		r.TrustMayBeWrong = v.trustMayBeWrong
	}
	r.Claims = Claims{Unproven, Unproven, Unproven, Unproven}
	switch {
	case v.findings.Damaged():
		r.Verdict = Failed
	case v.trust == nil || r.TotalFindings > 0:
		r.Verdict = NotEstablished
	default:
		r.Verdict = Verified
		r.Claims.Integrity, r.Claims.Authenticity = Proven, Proven
		if complete {
			r.Claims.Completeness = Proven
		}
		return
	}
	for tenant, unproven := range r.Ranges {
		unproven.CompleteToSeq = 0
		r.Ranges[tenant] = unproven
	}
}
