// Package finding applies rules to the account, and so works alike on a ledger, on imported history and on evidence.
// docs/reference/findings.md describes the rules.
//
// Most rules look at one group of sessions, for which [In] returns their findings. Whether a tool has
// changed or a host has gone quiet shows only across sessions, and reviews come later, so a [List] puts those together.
package finding

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// The names of the built-in rules.
const (
	ranAfterDenial    = "ran-after-denial"
	sourcesDisagree   = "sources-disagree"
	recursiveDelete   = "recursive-delete"
	forcePush         = "force-push"
	pipeToShell       = "pipe-to-shell"
	privilege         = "privilege"
	credentialAccess  = "credential-access"
	recorderTampering = "recorder-tampering"
	unparsedCommand   = "unparsed-command"
	toolChanged       = "tool-changed"
	// UnhookedCall is the rule for a call that ran and that no hook saw.
	UnhookedCall = "unhooked-call"
	// SilentHost is the rule for a host whose hooks have gone quiet.
	SilentHost = "silent-host"
	// UnexplainedChange is the rule for files that changed between calls.
	UnexplainedChange = "unexplained-change"
)

// BuiltIn returns the names of the built-in rules.
func BuiltIn() (names []string) {
	for _, rule := range callRules {
		names = append(names, rule.name)
	}
	return append(names, toolChanged, UnexplainedChange, SilentHost)
}

// Severities lists them from the lowest.
var Severities = []string{record.SeverityLow, record.SeverityMedium, record.SeverityHigh}

// Rank orders severities.
func Rank(severity string) int { return slices.Index(Severities, severity) }

// Found is what the built-in rules make of some sessions.
type Found struct {
	Findings []record.Finding `json:",omitempty"`
	Tools    []ToolList       `json:",omitempty"`
	Hosts    []LastHook       `json:",omitempty"`
}

// In returns what is found in a group of sessions, by session.
func In(a *account.Account) map[string]*Found {
	found := map[string]*Found{}
	of := func(session string) *Found {
		if found[session] == nil {
			found[session] = new(Found)
		}
		return found[session]
	}
	for _, d := range a.Deeds {
		if d.Call == nil {
			continue
		}
		for _, f := range inCall(d.Call) {
			of(f.Session).Findings = append(of(f.Session).Findings, f)
		}
	}
	for _, u := range a.Unexplained {
		f := ofUnexplained(u)
		of(f.Session).Findings = append(of(f.Session).Findings, f)
	}
	for _, s := range a.Loose {
		if s.Tools != nil {
			of(s.Session).addToolList(s, a.Sessions[s.Session])
		}
	}
	for _, p := range a.Presences {
		if p.Enrols {
			of(p.Session).Hosts = append(of(p.Session).Hosts, LastHook{Presence: p})
		}
	}
	return found
}

func inCall(c *record.Call) (findings []record.Finding) {
	for _, rule := range callRules {
		m := rule.apply(c)
		if m == nil {
			continue
		}
		// A call that was refused did no harm, but the attempt is still worth a look.
		if c.Outcome == record.OutcomeDenied && rule.name != sourcesDisagree {
			m.severity = record.SeverityLow
		}
		f := OfCall(c, rule.name, m.severity, m.summary)
		f.Paths = m.paths
		findings = append(findings, f)
	}
	return findings
}

// OfCall returns a rule's finding about a call.
func OfCall(c *record.Call, rule, severity, summary string) record.Finding {
	approval := c.Approval
	if approval == nil && c.TypedInto != nil {
		approval = c.TypedInto.Approval
	}
	return record.Finding{
		ID:       idOf(rule, slices.Min(c.Seqs)),
		Rule:     rule,
		Severity: severity,
		Time:     c.Time,
		Session:  c.Session,
		CallID:   c.CallID,
		Who:      c.Who,
		Tool:     c.Tool,
		Outcome:  c.Outcome,
		Approval: approval,
		Summary:  summary,
		Seqs:     c.Seqs,
		Parts:    c.Parts,
	}
}

func ofUnexplained(u *account.Unexplained) record.Finding {
	f := record.Finding{
		ID:       idOf(UnexplainedChange, u.Step.Seq),
		Rule:     UnexplainedChange,
		Severity: record.SeverityLow,
		Time:     u.Time,
		Session:  u.Step.Session,
		Who:      u.Who,
		Summary:  "between calls, perhaps by the person: " + timeline.ChangeList(u.Changes, u.More, u.Step.Scan.Tree),
		Seqs:     []uint64{u.Step.Seq},
	}
	for _, change := range u.Changes {
		f.Paths = append(f.Paths, change.Path)
	}
	return f
}

// idOf names a finding by its earliest step, which stays the same when further sources are added.
func idOf(rule string, seq uint64) string { return fmt.Sprintf("%s:%d", rule, seq) }

// ParseID returns the rule and the seq in a finding's id.
func ParseID(id string) (rule string, seq uint64, err error) {
	rule, number, _ := strings.Cut(id, ":")
	seq, err = strconv.ParseUint(number, 10, 53)
	if err != nil || !IsRuleName(rule) || id != idOf(rule, seq) {
		return "", 0, errkind.Invalid.Errorf("%.80q is no finding's id, which is a rule and a number, as in force-push:42", id)
	}
	return rule, seq, nil
}

// IsRuleName allows up to 64 lower-case letters, digits and hyphens, after a letter.
func IsRuleName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	return name != "" && len(name) <= 64 && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789-") == ""
}
