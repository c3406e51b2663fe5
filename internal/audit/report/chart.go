package report

import (
	"cmp"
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
	{"minute", "Jan 2 15:04", time.Minute, 0}, {"10 minutes", "Jan 2 15:04", 10 * time.Minute, 0}, {"hour", "Jan 2 15:04", time.Hour, 0},
	{"6 hours", "Jan 2 15:04", 6 * time.Hour, 0}, {"day", "2006-01-02", 24 * time.Hour, 0},
	{"month", "Jan 2006", 0, 1}, {"year", "2006", 0, 12}, {"century", "2006", 0, 1200},
}

// maxBars leaves room for the days of half a year, and for the centuries that a date can have.
const maxBars = 186

// index counts whole units from a fixed moment before any date.
func (u unit) index(t time.Time) int64 {
	if t = t.UTC(); u.months > 0 {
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
	bars        map[int64][2]uint64 // all, and the incidents among them
}

func (h *histogram) add(t time.Time, incident bool) {
	h.reach(t)
	i := units[h.unit].index(t)
	bar := h.bars[i]
	if bar[0]++; incident {
		bar[1]++
	}
	h.bars[i] = bar
}

// reach widens the axis to hold t.
func (h *histogram) reach(t time.Time) {
	switch {
	case h.bars == nil:
		h.first, h.last, h.bars = t, t, map[int64][2]uint64{}
	case t.Before(h.first):
		h.first = t
	case t.After(h.last):
		h.last = t
	}
	for ; units[h.unit].index(h.last)-units[h.unit].index(h.first) >= maxBars; h.unit++ {
		wider := map[int64][2]uint64{}
		for i, bar := range h.bars {
			j := units[h.unit+1].index(units[h.unit].start(i))
			wider[j] = [2]uint64{wider[j][0] + bar[0], wider[j][1] + bar[1]}
		}
		h.bars = wider
	}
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

// The plot's place in a view box of 900 by 200.
const left, right, top, bottom = 70.0, 850.0, 10.0, 172.0

func (h *histogram) chart(title, thing string, incidents func(uint64) string) chart {
	u := units[h.unit]
	const fewest = 12 // so that a lone bar is no wall
	first := u.index(h.first)
	n := max(u.index(h.last)-first+1, fewest)
	var highest uint64
	for _, b := range h.bars {
		highest = max(highest, b[0])
	}
	step := gridStep(highest)
	ceiling := (highest + step - 1) / step * step
	height := func(count uint64) float64 {
		if count == 0 {
			return 0
		}
		return max(tenths(float64(count)/float64(ceiling)*(bottom-top)), 1.5) // so that one among millions shows
	}
	c, width := chart{Title: fmt.Sprintf(title, u.name)}, (right-left)/float64(n)
	for count := uint64(0); count <= ceiling; count += step {
		c.Grid = append(c.Grid, tick{bottom - height(count), usertext.Number(count)})
	}
	for i := range n {
		x, label := left+float64(i)*width, u.start(first+i).Format(u.layout)
		if i%((n+5)/6) == 0 {
			c.Axis = append(c.Axis, tick{tenths(x + width/2), label})
		}
		if b := h.bars[first+i]; b[0] > 0 {
			c.Bars = append(c.Bars, bar{
				tenths(x + width*0.1), tenths(width * 0.8), bottom - height(b[0]), height(b[0]), bottom - height(b[1]), height(b[1]),
				fmt.Sprintf("%s: %s; failed or denied: %s", label, usertext.Count(b[0], thing, thing+"s"), incidents(b[1])),
			})
		}
	}
	return c
}

// gridStep returns the least of 1, 2, 5, 10, 20 and so on that needs no more than four lines.
func gridStep(highest uint64) uint64 {
	for power := uint64(1); ; power *= 10 {
		for _, step := range []uint64{power, 2 * power, 5 * power} {
			if 4*step >= cmp.Or(highest, 1) {
				return step
			}
		}
	}
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }
