// Package assess judges what verified evidence shows: first each capability, from what the
// evidence holds in its period, and then each control of a framework, from its capabilities.
// It reads no configuration. docs/reference/controls.md has the rules.
package assess

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
)

// A Status is how far the evidence shows a control, or a capability.
type Status string

// The statuses. Only a control can be unmapped.
const (
	Satisfied Status = "satisfied"
	Partial   Status = "partial"
	ByDesign  Status = "by-design"
	Gap       Status = "gap"
	Unmapped  Status = "unmapped"
)

// Statuses lists them.
var Statuses = []Status{Satisfied, Partial, ByDesign, Gap, Unmapped}

// Meaning says what a control's status means.
func (s Status) Meaning() string {
	return map[Status]string{
		Satisfied: "the verified evidence shows all that is mapped to the control, for the records in it",
		Partial:   "it shows a part, or the control also needs what no ledger can show",
		ByDesign:  "deedlog is built to support the control, and the evidence does not show that at work",
		Gap:       "it does not show the first of the control's capabilities, on which the others depend",
		Unmapped:  "a ledger has nothing to show for the control",
	}[s]
}

// Disclaimer goes with every judgement of a control.
const Disclaimer = "This is no legal advice, no audit opinion and no statement of conformance. It is about these records alone, " +
	"and cannot show an action that was never recorded, or that what was recorded is true."

// An Assessment is a framework, judged on evidence.
type Assessment struct {
	Evidence  *evidence.Evidence
	Activity  *Activity
	Framework *Framework
	At        time.Time
	// ByOperator is set if the ledger's own keys stood in for a trust file.
	ByOperator bool

	Observations []Observation // one for each capability
	Findings     []Finding     // one for each control
}

// An Observation is what the evidence shows of a capability.
type Observation struct {
	*Capability
	Status Status
	// Found says what that rests on.
	Found string
	// Remedy says what would close a gap. It is empty if there is none.
	Remedy string
}

// A Finding is what the evidence shows of a control.
type Finding struct {
	*Control
	Status  Status
	RestsOn []Observation
}

// Judge fills in the observations and the findings.
func (a *Assessment) Judge() {
	for _, c := range Capabilities {
		a.Observations = append(a.Observations, a.observe(c))
	}
	for _, c := range a.Framework.Controls {
		f := Finding{Control: c}
		for _, key := range c.Capabilities {
			f.RestsOn = append(f.RestsOn, a.Observations[indexOf(key)])
		}
		f.Status = statusOf(f.RestsOn, c.Needs != "")
		a.Findings = append(a.Findings, f)
	}
}

func (a *Assessment) observe(c *Capability) Observation {
	o := Observation{Capability: c, Status: Gap}
	verified := a.Evidence.Verified()
	r := a.Evidence.Report
	switch {
	case !verified && r.TotalFindings > 0:
		o.Found = fmt.Sprintf("The verdict is %s (%s), so nothing rests on these records.", r.Verdict, r.Findings[0].Reason)
		o.Remedy = "Resolve the verifier's findings."
	case !verified || a.Activity.Actions == 0:
		o.Found = "There is no verified record of any action."
		o.Remedy = "Record what the agents do, with `deedlog hook install` or `deedlog import`."
	default:
		o.Status, o.Found = c.judge(a)
		if o.Status != Satisfied {
			o.Remedy = c.remedy
		}
	}
	return o
}

func statusOf(observed []Observation, needsMore bool) Status {
	count := map[Status]int{}
	for _, o := range observed {
		count[o.Status]++
	}
	switch n := len(observed); {
	case n == 0:
		return Unmapped
	case count[Satisfied] == n && !needsMore:
		return Satisfied
	case observed[0].Status == Gap, observed[0].Status == ByDesign:
		return observed[0].Status // the others only support the first
	}
	return Partial
}

// Remedies says what would close a finding's gap.
func (f Finding) Remedies() (remedies []string) {
	for _, o := range f.RestsOn {
		if o.Remedy != "" && !slices.Contains(remedies, o.Remedy) {
			remedies = append(remedies, o.Remedy)
		}
	}
	if f.Needs != "" {
		remedies = append(remedies, "Show by other means: "+f.Needs)
	}
	return remedies
}

// Count returns how many controls have a status.
func (a *Assessment) Count(s Status) (n int) {
	for _, f := range a.Findings {
		if f.Status == s {
			n++
		}
	}
	return n
}

// Summary counts the controls by their status.
func (a *Assessment) Summary() string {
	var parts []string
	for _, s := range Statuses {
		parts = append(parts, fmt.Sprintf("%d %s", a.Count(s), s))
	}
	return strings.Join(parts, ", ")
}

// Origin names the ledger and the tenant.
func (a *Assessment) Origin() string {
	ledger := a.Evidence.Report.Ledger // the trust file's
	if mismatch := a.Evidence.Report.Mismatch; mismatch != nil {
		ledger = mismatch.Ledger
	}
	return strings.Trim(format.Origin(ledger, a.Evidence.Tenant), "/")
}

// Scope says which records are assessed.
func (a *Assessment) Scope() string { return a.Evidence.Scope() }

// Provenance says who checked the evidence, and against what.
func (a *Assessment) Provenance() string {
	if a.ByOperator {
		return "The ledger's operator made this, against the ledger's own keys. " +
			"Alone it proves nothing: verify the archive or package with a trust file that you got by another route."
	}
	return "This was made from the evidence, with the trust file and any checkpoints that whoever ran deedlog supplied. It is not signed."
}
