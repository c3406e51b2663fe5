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
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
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
	if len(layout.tenants) == 0 {
		v.findings.AddAfter(0, sequence.Finding{Reason: sequence.NoEvents, Detail: "there is no <tenant>/seg-*.jsonl file here"})
	}
	if v.pack, err = v.openPackage(layout); err != nil {
		return nil, err
	}
	complete := true
	var last *format.Manifest
	for _, folder := range layout.tenants {
		t := v.newTenant(folder)
		r, err := t.check(ctx)
		if err != nil {
			return nil, err
		}
		report.Ranges[folder.tenant], complete = r, complete && r.Complete
		v.periodNotTimed = v.periodNotTimed || r.TimedToSeq < t.lastDeedOfPeriod
		last = t.last
		if v.pack == nil {
			t.checkNoPackage(layout)
		}
	}
	if v.pack != nil {
		if err := v.pack.checkDocuments(ctx, last, report); err != nil {
			return nil, err
		}
	}
	v.checkRest(report)
	v.conclude(report, complete)
	return report, nil
}

// A verifier is the state of one verification that all tenants share.
type verifier struct {
	held
	files    *files
	pack     *pack // nil unless the evidence is a package
	findings sequence.Findings

	compared        []string // the tenants whose outside checkpoints have been checked
	bases           []basis  // one for each tenant
	trustMayBeWrong bool
	periodNotTimed  bool
}

func newVerifier(opts Options) (*verifier, error) {
	held, err := parseOptions(opts)
	return &verifier{held: held}, err
}

func findingf(tenant string, seq uint64, reason, detail string, args ...any) sequence.Finding {
	return sequence.Finding{Reason: reason, Tenant: tenant, Seq: seq, Detail: fmt.Sprintf(detail, args...)}
}

// reportLast adds a finding after all that its tenant has so far.
func (v *verifier) reportLast(f sequence.Finding) { v.findings.AddAfter(math.MaxUint64, f) }

func (v *verifier) reportf(tenant string, seq uint64, reason, detail string, args ...any) {
	v.reportLast(findingf(tenant, seq, reason, detail, args...))
}

// checkRest judges what the auditor brought and the evidence has not answered.
func (v *verifier) checkRest(r *Report) {
	v.checkAbsentTenants(r.Evidence)
	if v.period != nil && r.Evidence != Archive && r.Evidence != Package {
		v.reportf(v.compared[0], 0, sequence.PeriodIncomplete, "only an archive can hold a whole period")
	}
	if v.disclosure != nil {
		v.checkDisclosure(r)
	}
}

func (v *verifier) conclude(r *Report, complete bool) {
	onlyRetired := v.judgeKeys()
	r.AsOf = format.Timestamp(v.asOf)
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
		r.Run, r.Event, r.Consistency, r.Disclosed, r.Package = nil, nil, nil, nil, nil
	case v.trust == nil || r.TotalFindings > 0:
		r.Verdict = NotEstablished
	default:
		r.Verdict = Verified
		r.OnlyRetiredKeys = onlyRetired
		r.Claims.Integrity, r.Claims.Authenticity = Proven, Proven
		if complete {
			r.Claims.Completeness = Proven
		}
		ranges, untimed := slices.Collect(maps.Values(r.Ranges)), func(g Range) bool { return g.TimedToSeq == 0 }
		if len(ranges) > 0 && !slices.ContainsFunc(ranges, untimed) && !v.periodNotTimed {
			r.Claims.Time = Proven
		}
		return
	}
	if r.Event != nil {
		r.Event.Confirmed = false
	}
	for tenant, unproven := range r.Ranges {
		unproven.withdraw()
		r.Ranges[tenant] = unproven
	}
}
