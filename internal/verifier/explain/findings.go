package explain

import (
	"fmt"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

func (p *page) findings(r *verify.Report) {
	const shown = 20
	p.section("What was found")
	for _, f := range r.Findings[:min(len(r.Findings), shown)] {
		p.item("%s%s", placeOf(r, f), meanings[f.Reason])
		if f.File == "" {
			p.more("%s: %s", f.Reason, f.Detail)
		} else {
			p.more("%s in %s: %s", f.Reason, f.File, f.Detail)
		}
		if where := whereabouts(r, f); where != "" {
			p.more("%s", where)
		}
	}
	if r.TotalFindings > shown {
		p.item("And %s more. Add --json to list the first 1,000.", usertext.Number(r.TotalFindings-shown))
	}
}

// placeOf returns the words that start a finding's item, and say where it is.
func placeOf(r *verify.Report, f verify.Finding) string {
	switch {
	case f.Step != nil:
		return fmt.Sprintf("Step %d: ", *f.Step)
	case f.Tenant == "", r.Evidence == verify.Capsule, strings.Contains(f.Reason, "package"):
		return ""
	case f.Seq == 0 || isAboutWholeFile(f):
		return fmt.Sprintf("Tenant %s: ", f.Tenant)
	case f.ToSeq != 0:
		return fmt.Sprintf("Tenant %s, events %d to %d: ", f.Tenant, f.Seq, f.ToSeq)
	}
	return fmt.Sprintf("Tenant %s, event %d: ", f.Tenant, f.Seq)
}

// isAboutWholeFile keeps a segment's first seq from being read as the damaged event.
func isAboutWholeFile(f verify.Finding) bool {
	switch f.Reason {
	case sequence.EventsMissing, sequence.CountMismatch, sequence.EventsSHA256Mismatch:
		return true
	}
	return strings.HasSuffix(f.File, ".manifest.json")
}
