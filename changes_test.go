package deedlog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/index"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A mirror has calls and findings as JSON, by their ids.
type mirror map[string]string

func mirrorOf(t *testing.T, x *index.Index) mirror {
	m := mirror{}
	for _, c := range all(x.Calls(ctx, CallFilter{})) {
		Equal(t, m[fmt.Sprint(slices.Min(c.Seqs))], "", "another call with the same first step")
		m[fmt.Sprint(slices.Min(c.Seqs))] = string(format.Encode(c))
	}
	for _, f := range Must(x.Findings(ctx, FindingFilter{})) {
		m[f.ID] = string(format.Encode(f))
	}
	return m
}

// applyTo returns the sort of change that it has made.
func applyTo[T any](t *testing.T, m mirror, id string, v index.Versions[T]) string {
	old, exists := m[id]
	Equal(t, v.Before != nil, exists, "whether the change knows an earlier "+id)
	if exists {
		Equal(t, string(format.Encode(v.Before)), old, "the earlier "+id)
	}
	if v.After == nil {
		delete(m, id)
		return "withdrawn"
	}
	m[id] = string(format.Encode(v.After))
	if exists {
		return "changed"
	}
	return "new"
}

// The changes are asked for only once all is recorded, as by a sink that was down.
func TestTheChangesLeadFromEachAccountToTheNext(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	random := rand.New(rand.NewPCG(5, 6))
	told, _ := someStories(random, 12)
	told = append(told, incidents(random, 6)...)
	random.Shuffle(len(told), func(i, j int) { told[i], told[j] = told[j], told[i] })
	x := index.Of(f.as(host))
	sizes := []uint64{0}
	var accounts []mirror
	for part := range slices.Chunk(told, len(told)/12+1) {
		f.tell(part)
		if findings := Must(x.Findings(ctx, FindingFilter{Open: true})); len(findings) > 0 {
			Must(f.as(host).Review(ctx, findings[0].ID, ReviewOptions{Note: "seen"}))
		}
		sizes = append(sizes, Must(f.as(host).Size(ctx)))
		accounts = append(accounts, mirrorOf(t, x))
	}

	got := mirror{}
	counts := map[string]int{}
	for i, want := range accounts {
		for _, change := range Must(x.Changes(ctx, format.Span{From: sizes[i] + 1, To: sizes[i+1]}, nil)) {
			if change.Call.Differ() {
				counts[applyTo(t, got, fmt.Sprint(change.Seq), change.Call)+" call"]++
			}
			for _, v := range change.Findings {
				counts[applyTo(t, got, v.Latest().ID, v)+" finding"]++
			}
		}
		for _, id := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
			Equal(t, got[id], want[id], fmt.Sprint(id, " at event ", sizes[i+1]))
		}
	}
	for _, sort := range []string{"new call", "changed call", "withdrawn call", "new finding", "changed finding"} {
		Equal(t, counts[sort] > 0, true, "whether there was a "+sort)
	}
}
