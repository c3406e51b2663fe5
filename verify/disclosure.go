package verify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A matcher looks for a disclosure's steps among the leaves of the evidence. The
// zero matcher looks for nothing.
//
// Finding a leaf is enough, because the checks of the run are given the disclosed
// step wherever the evidence has none of its own.
type matcher struct {
	*format.Disclosure
	byLeaf map[format.Hash][]byte // under every suite
	found  map[string]bool        // by step

	// These describe the steps of the disclosure's run that the evidence has.
	steps      uint64 // their number
	firstIndex uint64
	firstKnown bool // whether firstIndex is set
	sealed     bool // whether the run's seal follows them
}

func newMatcher(d *format.Disclosure) *matcher {
	m := &matcher{Disclosure: d, byLeaf: map[format.Hash][]byte{}, found: map[string]bool{}}
	for _, s := range d.Steps {
		for _, suite := range merkle.Suites {
			m.byLeaf[suite.Leaf(s.Step)] = s.Step
		}
	}
	return m
}

// of returns the matcher for a tenant's evidence.
func (m *matcher) of(tenant string) *matcher {
	if m == nil || format.TenantOf(m.Origin) != tenant {
		return new(matcher)
	}
	return m
}

func (m *matcher) wants(run uint64) bool { return m.Disclosure != nil && m.Run == run }

// sawPlace notes that the run's next step has this index, or would have.
func (m *matcher) sawPlace(run, index uint64) {
	if m.wants(run) && !m.firstKnown && index >= m.steps {
		m.firstIndex = index - m.steps
		m.firstKnown = true
	}
}

func (m *matcher) sawSeal(seal format.Seal) {
	m.sawPlace(seal.Run, seal.Count)
	if m.wants(seal.Run) {
		m.sealed = true
	}
}

// knowsStep reports whether the evidence has the run's step at index, or shows that there is none.
func (m *matcher) knowsStep(index uint64) bool {
	if !m.firstKnown || index < m.firstIndex {
		return false
	}
	return m.sealed || index < m.firstIndex+m.steps
}

// sawStep returns the disclosed step that has this leaf, or nil.
func (m *matcher) sawStep(run uint64, leaf format.Hash) []byte {
	if !m.wants(run) {
		return nil
	}
	step := m.byLeaf[leaf]
	m.found[string(step)] = true
	m.steps++
	return step
}

func (m *matcher) sawEvent(e *format.Event) {
	if m.Disclosure == nil || !e.InRun() || !m.wants(e.Run()) {
		return
	}
	switch e.Action {
	case format.ActionRunOpen:
		m.sawPlace(e.Run(), 0)
	case format.ActionRunSeal:
		var meta format.SealMeta
		_ = format.DecodeMeta(e.Meta, &meta) // the checks of the run report a bad seal
		if seal, err := meta.Envelope.Seal(); err == nil {
			m.sawSeal(seal)
		}
	default:
		if link, err := format.ParseStepLink(e.Meta); err == nil {
			m.sawPlace(e.Run(), link.Index)
		}
		m.sawStep(e.Run(), e.PayloadHash)
	}
}

// checkDisclosure is called once all the evidence has been seen.
func (v *verifier) checkDisclosure(r *Report) {
	m := v.disclosure
	tenant := format.TenantOf(m.Origin)
	if fault := v.configFor(tenant).CheckOrigin(m.Origin); fault.Found() {
		v.reportf(tenant, 0, fault.Reason, "the disclosure: %s", fault.Detail)
	}
	for _, s := range m.Steps {
		found := m.found[string(s.Step)]
		if !found {
			v.reportStepNotFound(s.Index)
		}
		content := v.checkOpenings(s)
		if found {
			r.Disclosed = append(r.Disclosed, Disclosed{Tenant: tenant, Run: m.Run, Index: s.Index, Step: []byte(s.Step), Content: content})
		}
	}
}

func (v *verifier) reportStepNotFound(index uint64) {
	run := v.disclosure.Run
	if v.disclosure.knowsStep(index) {
		v.reportDisclosed(index, sequence.DisclosureMismatch, "step %d of run %d is not the one that was recorded", index, run)
		return
	}
	const text = "this evidence does not have the disclosed step %d of run %d of tenant %.64q"
	v.reportDisclosed(index, sequence.DisclosureUnmatched, text, index, run, format.TenantOf(v.disclosure.Origin))
}

// checkOpenings checks a disclosed step's content against its commitments, and returns it by role.
func (v *verifier) checkOpenings(s format.DisclosedStep) map[string][]byte {
	content := map[string][]byte{}
	for _, role := range slices.Sorted(maps.Keys(s.Content)) {
		opening := s.Content[role]
		commitment, committed := s.Commitments[role]
		if !committed || commitment != format.Commit(opening.Salt, opening.Data) {
			v.reportDisclosed(s.Index, sequence.DisclosureMismatch, "the %.40q of step %d is not what that step commits to", role, s.Index)
		}
		content[role] = opening.Data
	}
	return content
}

func (v *verifier) reportDisclosed(index uint64, reason, detail string, args ...any) {
	v.reportLast(sequence.Finding{
		Reason: reason,
		Tenant: format.TenantOf(v.disclosure.Origin),
		Step:   &index,
		Detail: fmt.Sprintf(detail, args...),
	})
}
