package account

import (
	"cmp"
	"slices"
)

// StepsBehind returns the steps from which a deed is described: its own, what other senders say of it, the scans around it,
// the shell into which it was typed, and the steps from which it takes a name that its own leave out.
func (a *Account) StepsBehind(d *Deed) []*Step {
	inGroup := slices.Clone(a.Loose)
	for _, other := range a.Deeds {
		inGroup = append(inGroup, other.Steps...)
	}
	steps := slices.Concat(d.Steps, d.beside, d.namersAmong(inGroup))
	if d.shell != nil {
		steps = append(steps, d.shell.Steps...)
	}
	if d.Call != nil {
		isScan := func(s *Step) bool { return s.Scan != nil && slices.Contains(d.Call.ScanSeqs, s.Seq) }
		steps = append(steps, those(inGroup, isScan)...)
	}
	return withSpansAbove(steps)
}

// namersAmong returns, for each name in the deed's Who that its own steps lack, the first step of each party that may have given it.
func (d *Deed) namersAmong(steps []*Step) (namers []*Step) {
	for _, name := range distinct([]string{d.Who.Person, d.Who.OnBehalfOf, d.Who.Account, d.Who.Host, d.Who.Client}) {
		hasName := func(s *Step) bool {
			return s.Owner == name || !s.userIsApprover() && (s.User == name || s.Host == name || s.Product() == name)
		}
		if d.has(hasName) {
			continue
		}
		mayHaveGiven := func(s *Step) bool {
			return s.Session == d.Session && (s.party == d.party || d.party == trusted) && hasName(s)
		}
		for _, ofParty := range groupBy(those(steps, mayHaveGiven), func(s *Step) party { return s.party }) {
			namers = append(namers, slices.MinFunc(ofParty, bySeq))
		}
	}
	return namers
}

// withSpansAbove returns steps and the spans from which they inherit, each once and in the order of the record.
func withSpansAbove(steps []*Step) (all []*Step) {
	isTaken := map[*Step]bool{}
	for _, s := range steps {
		for ; s != nil && !isTaken[s]; s = s.above {
			isTaken[s] = true
			all = append(all, s)
		}
	}
	slices.SortFunc(all, bySeq)
	return all
}

func bySeq(a, b *Step) int { return cmp.Compare(a.Seq, b.Seq) }
