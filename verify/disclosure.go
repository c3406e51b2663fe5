package verify

import (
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

	// The evidence has so many of the run's steps. If placed is set, the first of
	// them is known to have the index first.
	steps, first   uint64
	placed, sealed bool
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
	if m.wants(run) && !m.placed && index >= m.steps {
		m.first, m.placed = index-m.steps, true
	}
}

func (m *matcher) sawSeal(seal format.Seal) {
	m.sawPlace(seal.Run, seal.Count)
	m.sealed = m.sealed || m.wants(seal.Run)
}

// settles reports whether the evidence has the step at index, or shows that there is none.
func (m *matcher) settles(index uint64) bool {
	return m.placed && index >= m.first && (m.sealed || index < m.first+m.steps)
}

// sawStep returns the disclosed step that has this leaf, or nil.
func (m *matcher) sawStep(run uint64, leaf format.Hash) []byte {
	if !m.wants(run) {
		return nil
	}
	step := m.byLeaf[leaf]
	m.steps, m.found[string(step)] = m.steps+1, true
	return step
}

func (m *matcher) sawEvent(e *format.Event) {
	switch {
	case m.Disclosure == nil || !e.InRun() || !m.wants(e.Run()):
	case e.Action == format.ActionRunOpen:
		m.sawPlace(e.Run(), 0)
	case e.Action == format.ActionRunSeal:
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
	if fault := (sequence.Config{Tenant: tenant, Trust: v.trust}).CheckOrigin(m.Origin); fault.Reason != "" {
		v.reportf(tenant, 0, fault.Reason, "the disclosure: %s", fault.Detail)
	}
	var shown []Disclosed
	for _, s := range m.Steps {
		report := func(reason, detail string, args ...any) {
			f := findingf(tenant, 0, reason, detail, args...)
			f.Step = &s.Index
			v.reportLast(f)
		}
		switch {
		case m.found[string(s.Step)]:
		case m.settles(s.Index):
			report(sequence.DisclosureMismatch, "step %d of run %d is not the one that was recorded", s.Index, m.Run)
		default:
			report(sequence.DisclosureUnmatched, "this evidence does not have the disclosed step %d of run %d", s.Index, m.Run)
		}
		content := map[string][]byte{}
		for _, role := range slices.Sorted(maps.Keys(s.Content)) {
			opening := s.Content[role]
			if commitment, ok := s.Commitments[role]; !ok || commitment != format.Commit(opening.Salt, opening.Data) {
				report(sequence.DisclosureMismatch, "the %.40q of step %d is not what that step commits to", role, s.Index)
			}
			content[role] = opening.Data
		}
		if m.found[string(s.Step)] {
			shown = append(shown, Disclosed{Tenant: tenant, Run: m.Run, Index: s.Index, Step: []byte(s.Step), Content: content})
		}
	}
	r.Disclosed = shown
}
