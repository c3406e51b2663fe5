package forge

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/systest/conformance"
	"github.com/deedlog/deedlog/verify"
)

// A Mutant is evidence whose files differ from the honest ones.
type Mutant struct {
	conformance.Inputs
	Files   map[string][]byte
	Changes string
}

// Mutant draws a recipe and one to three changes to it from the seed.
func (k *Keys) Mutant(seed uint64) (mutant Mutant) {
	clear(k.tokens) // those of other seeds
	m := &mutator{Rand: rand.New(rand.NewPCG(seed, 0)), seen: map[string][]any{}}
	r := m.recipe()
	parts := map[string][]string{} // by their first word, so that each sort has its share
	r.Edit = func(part string, text []byte) []byte {
		var v any
		if json.Unmarshal(text, &v) == nil {
			m.learn("", v)
		}
		sort, _, _ := strings.Cut(part, " ")
		switch {
		case part == "file disclosure.json": // which gets two shares of its own
			parts[part] = []string{part}
			parts[part+" again"] = []string{part}
		case r.shows(part):
			parts[sort] = append(parts[sort], part)
		}
		return text
	}
	_, honest := k.Build(r)
	sorts := append(slices.Sorted(maps.Keys(parts)), "file", "file", "meta")
	for mutant.Files == nil || maps.EqualFunc(mutant.Files, honest, bytes.Equal) {
		m.log, r.Files = nil, nil
		var chosen []string
		for range pick(m, 1, 1, 1, 1, 1, 1, 2, 2, 3) {
			if of := parts[pick(m, sorts...)]; of != nil && m.chance(94) {
				chosen = append(chosen, pick(m, of...))
			} else {
				r.Files = m.files
			}
		}
		r.Edit = func(part string, text []byte) []byte {
			if slices.Contains(chosen, part) {
				return m.text(part, text)
			}
			return text
		}
		mutant.Inputs, mutant.Files = k.Build(r)
	}
	mutant.Changes = strings.Join(m.log, ", ")
	return mutant
}

// shows is false for most parts of events that the evidence does not hold.
func (r *Recipe) shows(part string) bool {
	words := strings.Fields(part)
	seq, err := strconv.ParseUint(words[len(words)-1], 10, 64)
	switch {
	case err != nil, strings.Contains(part, "held"), seq > Last, words[0] == "line":
		return true
	case r.Kind == verify.Capsule:
		return slices.Contains(map[uint64][]uint64{2: {2, 3, 5, 7, 8, 18}, 4: {4, 6, 12, 13, 18}}[r.Of], seq)
	case r.Kind == verify.InclusionProof:
		return seq == r.Of || r.Of == 9 && seq == 14
	}
	return r.Kind != verify.ConsistencyProof && r.From <= seq && seq <= r.To
}

func (m *mutator) between(least, most uint64) uint64 { return least + m.Uint64N(most-least+1) }

func (m *mutator) recipe() Recipe {
	r := Recipe{From: 1, To: Last, NoTrust: m.chance(4), OldTrust: m.chance(5)}
	kinds := slices.Concat(
		slices.Repeat([]verify.Evidence{verify.Archive}, 9),
		slices.Repeat([]verify.Evidence{verify.Capsule, verify.Package}, 4),
		[]verify.Evidence{verify.InclusionProof, verify.InclusionProof, verify.ConsistencyProof},
	)
	r.Kind = pick(m, kinds...)
	if m.chance(20) {
		r.Algorithm = pick(m, format.ECDSAP256, format.ECDSAP256, pick(m, format.Algorithms...))
	}
	if m.chance(30) {
		r.Authority = pick(m, "p256", "p256", "p384", "rsa", "unpinned", "pss", "attribute-certificate")
	}
	switch r.Kind {
	case verify.Capsule:
		r.Of = pick[uint64](m, 2, 4)
		r.To = map[uint64]uint64{2: 8, 4: 13}[r.Of]
	case verify.InclusionProof:
		r.Of = m.between(1, Last)
		r.To = r.Of
		if r.Of == 9 {
			r.To = 14
		}
	case verify.ConsistencyProof:
		r.From = m.between(1, Last-1)
		r.To = m.between(r.From+1, Last)
		r.Held = []uint64{r.From, r.To}
	default:
		if m.chance(50) {
			r.From = m.between(1, Last-2)
		}
		if m.chance(50) {
			r.To = m.between(r.From+2, Last)
		}
		r.Zip = m.chance(20)
		r.Interim = m.chance(15)
		if m.chance(8) {
			r.Beside = pick(m, "beta", "7", "constructor")
		}
	}
	r.Cover = pick(m, r.To, Last, m.between(r.To, Last))
	m.addAuditor(&r)
	m.addLaterKeys(&r)
	return r
}

// addLaterKeys draws the keys that have since been retired or revoked.
func (m *mutator) addLaterKeys(r *Recipe) {
	if !m.chance(25) {
		return
	}
	for _, name := range strings.Fields("old next checkpoint " + r.Algorithm) {
		switch {
		case m.chance(35):
			r.Revoked = append(r.Revoked, name)
		case m.chance(70):
			r.Retired = append(r.Retired, name)
		}
	}
	if len(r.Held) > 0 && m.chance(50) {
		r.Renewed = r.Held[len(r.Held)-1:]
	}
}

// addAuditor draws what is withheld, and what the auditor brings.
func (m *mutator) addAuditor(r *Recipe) {
	if m.chance(30) {
		r.Withheld = []uint64{pick[uint64](m, 1, 3, 5, 6), pick(m, 7, 12, 15, 17, m.between(1, Last))}
	}
	if m.chance(12) {
		r.Disclosed = pick(m, []uint64{3}, []uint64{5, 7}, []uint64{6, 12}, []uint64{12}, []uint64{17})
	}
	for range pick(m, 0, 0, 0, 1, 1, 2) {
		size := pick(m, r.To, r.Cover, m.between(1, Last))
		end := pick(m, r.To, r.Cover)
		r.Held = append(r.Held, size)
		switch {
		case m.chance(50):
			r.Joined = append(r.Joined, size)
		case size != end && m.chance(70):
			r.Proofs = append(r.Proofs, [2]uint64{min(size, end), max(size, end)})
		}
	}
	if m.chance(25) && r.Kind == verify.Archive || m.chance(4) {
		from := min(r.From+pick[uint64](m, 1, 1, 1, 0), r.To)
		r.Period = fmt.Sprintf("2026-06-%02d..2026-06-%02d", from, max(from+1, r.To+pick[uint64](m, 0, 0, 0, 1)))
	}
	if m.chance(20) {
		r.AsOf = fmt.Sprintf("2026-06-%02d", m.between(1, Last)) + pick(m, "", "T11:55:00Z", "T11:54:59.9Z")
	}
}
