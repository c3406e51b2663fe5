package format

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Ranges is a set of seqs or step indexes, as ascending, disjoint [from, to] pairs.
type Ranges [][2]uint64

// ParseRanges parses a list such as "3,7-9", in any order.
func ParseRanges(text string) (Ranges, error) {
	var given, merged Ranges
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		from, fromErr := strconv.ParseUint(strings.TrimSpace(first), 10, 53)
		to, toErr := strconv.ParseUint(strings.TrimSpace(last), 10, 53)
		if fromErr != nil || toErr != nil || to < from {
			return nil, fmt.Errorf("%.80q is not a list of step indexes such as 3,7-9", text)
		}
		given = append(given, [2]uint64{from, to})
	}
	slices.SortFunc(given, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range given {
		merged.extend(r[0], r[1])
	}
	return merged, nil
}

// RangesOf returns the set of ascending numbers.
func RangesOf(numbers []uint64) (rs Ranges) {
	for _, n := range numbers {
		rs.Add(n)
	}
	return rs
}

// Add adds a number that is no smaller than any in the set.
func (rs *Ranges) Add(n uint64) { rs.extend(n, n) }

// extend adds a range that starts no earlier than the last one, and merges the two if they touch.
func (rs *Ranges) extend(from, to uint64) {
	if len(*rs) > 0 {
		last := &(*rs)[len(*rs)-1]
		if from <= last[1]+1 {
			last[1] = max(last[1], to)
			return
		}
	}
	*rs = append(*rs, [2]uint64{from, to})
}

// Has reports whether n is in the set.
func (rs Ranges) Has(n uint64) bool {
	i := sort.Search(len(rs), func(i int) bool { return rs[i][1] >= n })
	return i < len(rs) && rs[i][0] <= n
}

// Count returns how many numbers the set has.
func (rs Ranges) Count() (n uint64) {
	for _, r := range rs {
		n += r[1] - r[0] + 1
	}
	return n
}

// String writes the first 20 ranges as [ParseRanges] reads them.
func (rs Ranges) String() string {
	const shown = 20
	var parts []string
	for _, r := range rs[:min(len(rs), shown)] {
		part := strconv.FormatUint(r[0], 10)
		if r[1] > r[0] {
			part += "-" + strconv.FormatUint(r[1], 10)
		}
		parts = append(parts, part)
	}
	if len(rs) > shown {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ",")
}

// Named writes "step 3" or "steps 3,7-9" for the noun "step".
func (rs Ranges) Named(noun string) string {
	if rs.Count() != 1 {
		noun += "s"
	}
	return noun + " " + rs.String()
}
