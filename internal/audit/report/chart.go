package report

import (
	"fmt"
	"math"
	"time"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A unit is the width of a bar. Each is a whole number of those before it.
type unit struct {
	name, layout string
	length       time.Duration // of one that is shorter than a month
	months       int
}

var units = []unit{
	{"minute", "Jan 2 15:04", time.Minute, 0},
	{"10 minutes", "Jan 2 15:04", 10 * time.Minute, 0},
	{"hour", "Jan 2 15:04", time.Hour, 0},
	{"6 hours", "Jan 2 15:04", 6 * time.Hour, 0},
	{"day", "2006-01-02", 24 * time.Hour, 0},
	{"month", "Jan 2006", 0, 1},
	{"year", "2006", 0, 12},
	{"century", "2006", 0, 1200},
}

// maxBars leaves room for the days of half a year, and for the centuries that a date can have.
const maxBars = 186

// index counts whole units from a fixed moment before any date.
func (u unit) index(t time.Time) int64 {
	t = t.UTC()
	if u.months > 0 {
		return int64((t.Year()+100)*12+int(t.Month())-1) / int64(u.months)
	}
	return (t.Unix() - origin) / int64(u.length.Seconds())
}

const origin = -1 << 20 * 24 * 3600 // a midnight before the year 0

func (u unit) start(index int64) time.Time {
	if u.months > 0 {
		return time.Date(-100, time.Month(1+int(index)*u.months), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Unix(origin+index*int64(u.length.Seconds()), 0).UTC()
}

// A histogram counts moments, in the finest unit that gives no more than maxBars.
type histogram struct {
	unit        int
	first, last time.Time
	bars        map[int64]tally // by the unit's index
}

// A tally counts moments, and the incidents among them.
type tally struct{ all, incidents uint64 }

func (t tally) plus(more tally) tally { return tally{t.all + more.all, t.incidents + more.incidents} }

func (h *histogram) add(t time.Time, more tally) {
	h.reach(t)
	i := units[h.unit].index(t)
	h.bars[i] = h.bars[i].plus(more)
}

// reach widens the axis to hold t.
func (h *histogram) reach(t time.Time) {
	switch {
	case h.bars == nil:
		h.first, h.last = t, t
		h.bars = map[int64]tally{}
	case t.Before(h.first):
		h.first = t
	case t.After(h.last):
		h.last = t
	}
	for units[h.unit].index(h.last)-units[h.unit].index(h.first) >= maxBars {
		h.coarsen()
	}
}

// coarsen merges the bars into those of the next unit.
func (h *histogram) coarsen() {
	fine, coarse := units[h.unit], units[h.unit+1]
	merged := map[int64]tally{}
	for i, counted := range h.bars {
		j := coarse.index(fine.start(i))
		merged[j] = merged[j].plus(counted)
	}
	h.bars = merged
	h.unit++
}

// A chart is a histogram in the coordinates of its SVG.
type chart struct {
	Title string
	Bars  []bar
	Grid  []tick
	Axis  []tick
}

type bar struct {
	X, Width, Y, Height float64
	IncidentY, Incident float64
	Label               string
}

type tick struct {
	At    float64
	Label string
}

// The plot fills its SVG. Across, it is measured in percent, so that it fits any width and its labels keep their size.
// Down, it is measured in pixels. A label past lastLabel would stick out.
const right, lastLabel, top, bottom = 100.0, 85.0, 8.0, 104.0

func (h *histogram) chart(title, thing string, incidents func(uint64) string) chart {
	u := units[h.unit]
	const fewest = 12 // so that a lone bar is no wall
	first := u.index(h.first)
	n := max(u.index(h.last)-first+1, fewest)
	var highest uint64
	for _, b := range h.bars {
		highest = max(highest, b.all)
	}
	step := gridStep(highest)
	ceiling := (highest + step - 1) / step * step
	height := func(count uint64) float64 {
		if count == 0 {
			return 0
		}
		return max(hundredths(float64(count)/float64(ceiling)*(bottom-top)), 1.5) // so that one among millions shows
	}
	c := chart{Title: fmt.Sprintf(title, u.name)}
	width := right / float64(n)
	for count := uint64(0); count <= ceiling; count += step {
		c.Grid = append(c.Grid, tick{bottom - height(count), usertext.Number(count)})
	}
	labelEvery := (n + 5) / 6 // which gives six labels at most
	for i := range n {
		x := float64(i) * width
		label := u.start(first + i).Format(u.layout)
		if i%labelEvery == 0 && x+width/2 <= lastLabel {
			c.Axis = append(c.Axis, tick{hundredths(x + width/2), label})
		}
		b := h.bars[first+i]
		if b.all == 0 {
			continue
		}
		things := usertext.Count(b.all, thing, thing+"s")
		c.Bars = append(c.Bars, bar{
			X:         hundredths(x + width*0.1),
			Width:     hundredths(width * 0.8),
			Y:         bottom - height(b.all),
			Height:    height(b.all),
			IncidentY: bottom - height(b.incidents),
			Incident:  height(b.incidents),
			Label:     fmt.Sprintf("%s: %s; calls failed or denied: %s", label, things, incidents(b.incidents)),
		})
	}
	return c
}

// gridStep returns the least of 1, 2, 5, 10, 20 and so on that needs no more than four lines.
func gridStep(highest uint64) uint64 {
	for power := uint64(1); ; power *= 10 {
		for _, step := range []uint64{power, 2 * power, 5 * power} {
			if 4*step >= highest {
				return step
			}
		}
	}
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
