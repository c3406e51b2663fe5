package verify

import (
	"fmt"
	"math"

	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A verification has three parts, and this is the order in which to read them.
//
//  1. The evidence is checked by itself. An archive goes through archive.go, tenant.go, segment.go
//     and manifest.go, a package also through package*.go, and a JSON file through document.go.
//     Package sequence checks the events and the steps.
//  2. It is compared with what the auditor brought: outside.go, completeness.go, disclosure.go and keys.go.
//  3. verdict.go turns the findings into the verdict and the claims, and mismatch.go may name their cause.
//
// A check adds a finding for what is wrong with the evidence, and goes on. It returns an error only
// if something cannot be read, and then there is no verdict.

// A verifier is the state of one verification that all tenants share.
type verifier struct {
	parsedOptions
	files    *files
	pack     *pack // nil unless the evidence is a package
	findings sequence.Findings

	comparedTenants []string // those whose outside checkpoints have been checked
	bases           []basis  // one for each tenant
	provenance      provenance
	trustMayBeWrong bool
	periodNotTimed  bool // some event of the period is under no timestamp
}

func newVerifier(opts Options) (*verifier, error) {
	parsed, err := parseOptions(opts)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	return &verifier{parsedOptions: parsed}, nil
}

// configFor returns what is needed to check a tenant's checkpoints and origins.
func (v *verifier) configFor(tenant string) sequence.Config {
	return sequence.Config{Tenant: tenant, Trust: v.trust}
}

// reportLast adds a finding after all that its tenant has so far.
func (v *verifier) reportLast(f sequence.Finding) { v.findings.AddAfter(math.MaxUint64, f) }

func (v *verifier) reportf(tenant string, seq uint64, reason, detail string, args ...any) {
	v.reportLast(sequence.Finding{Reason: reason, Tenant: tenant, Seq: seq, Detail: fmt.Sprintf(detail, args...)})
}

// checkUnanswered judges what the auditor brought and the evidence has not answered.
func (v *verifier) checkUnanswered(r *Report) {
	v.checkAbsentTenants(r.Evidence)
	holdsRange := r.Evidence == Archive || r.Evidence == Package
	if v.period != nil && !holdsRange {
		v.reportf(v.comparedTenants[0], 0, sequence.PeriodIncomplete, "only an archive can hold a whole period")
	}
	if v.disclosure != nil {
		v.checkDisclosure(r)
	}
}
