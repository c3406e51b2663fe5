package report

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=cmd()": "'=cmd()", "+1": "'+1", "-rf": "'-rf", "@SUM(1)": "'@SUM(1)", " =1": "' =1", "\u00a0=1": "'\u00a0=1", "＝1": "'＝1", `"=1`: `'"=1`,
		"\t=1": `\t=1`, "\r=1": `\r=1`, "a\n=1": `a\n=1`, "a;=1;b; @c": "a;'=1;b;' @c", "a=1": "a=1", "<script>": "<script>", "": "", "né": "né",
	} {
		Equal(t, inert(cell), want, "the cell")
	}
}

func TestAChartLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix()-86400, time.Date(10000, 1, 2, 0, 0, 0, 0, time.UTC).Unix()
		from := rapid.Int64Range(first, last).Draw(t, "from")
		seconds := rapid.SliceOfN(rapid.Int64Range(from, min(from+1<<rapid.IntRange(0, 40).Draw(t, "span"), last)), 1, 50).Draw(t, "seconds")
		var h histogram
		for _, s := range seconds {
			h.add(time.Unix(s, 0), tally{all: 1, incidents: uint64(1 - s&1)})
		}
		want, u := map[int64]tally{}, units[h.unit]
		for _, s := range seconds {
			i := u.index(time.Unix(s, 0))
			Equal(t, u.start(i).Unix() <= s && s < u.start(i+1).Unix(), true, "a moment is within its bar")
			want[i] = tally{want[i].all + 1, want[i].incidents + uint64(1-s&1)}
		}
		Equal(t, fmt.Sprint(h.bars), fmt.Sprint(want), "the bars")
		for _, b := range h.chart("%s", "event", func(uint64) string { return "" }).Bars {
			Equal(t, b.X >= 0 && b.X+b.Width <= right && b.Y >= top && b.Height > 0 && b.Width > 0.4, true, fmt.Sprintf("%+v is in the plot", b))
		}
	})
}
