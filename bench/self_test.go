package bench

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestSamplesBecomeTables(t *testing.T) {
	b := &bench{T: t, result: result{Group: "peers"}}
	b.rounds(-1, 3, func() {
		i, table := b.round+1, b.table("t")
		table.add("steady", "a", perSecond, []float64{1, 20_000, 21_000, 22_000}[i]).atLeast(20_000, "fast")
		table.add("noisy", "b", times, []float64{9, 1, 2, 3}[i]).atMost(1.5, "flat")
		table.add("noisy", "a", times, 1).atMost(1.5, "flat")
	})
	b.table("t").count("size", "a", "bytes", 12_345)
	b.table("t").add("size", "b", ms, 0.12345)
	dir := t.TempDir()
	OK(t, b.write(dir))
	left := tables(Must(readResults(dir)))
	page, missing := splice("<!-- table: t -->\nold\n<!-- end -->\n<!-- table: targets -->\n<!-- end -->\n<!-- table: gone -->\nkept\n<!-- end -->", left)
	Equal(t, page, `<!-- table: t -->

|  | a | b |
|---|---|---|
| steady | 21,000/s ±5% |  |
| noisy | 1x ±0% | 2x ±50% † |
| size | 12,345 bytes | 0.123 ms (once) |

<!-- end -->
<!-- table: targets -->

| Work | Measured | Target |  |
|---|---|---|---|
| fast | 21,000/s ±5% | at least 20,000/s | met |
| flat | 2x ±50% † | at most 1.5x | **missed** |

<!-- end -->
<!-- table: gone -->
kept
<!-- end -->`, "the page")
	Equal(t, fmt.Sprint(missing, len(left)), "[gone] 1", "what is missing, and the number of tables left")
}

func TestPercentile(t *testing.T) {
	var values []float64
	for v := range 200 {
		values = append(values, float64(200-v))
	}
	Equal(t, fmt.Sprint(median(values), percentile(99, values), percentile(99, values[:1])), "100 198 200", "the percentiles")
}

// peakIsTheProgramsOwn shows that neither a large parent nor a short life hides it.
func (b *bench) peakIsTheProgramsOwn() {
	ballast := slices.Repeat([]byte{1}, 128<<20)
	_, idle := b.peak(exec.Command("true"))
	_, busy := b.peak(exec.Command("dd", "if=/dev/zero", "of=/dev/null", "bs=48M", "count=1"))
	runtime.KeepAlive(ballast)
	if idle > 6 || busy < 48 || busy > 56 {
		b.Fatalf("the peaks are %.1f and %.1f MiB, for programs that use next to nothing and 48", idle, busy)
	}
}
