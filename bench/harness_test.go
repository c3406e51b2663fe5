package bench

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
)

// A bench measures one group of figures.
type bench struct {
	*testing.T
	*fixtures
	result
	round int // of the repeats; below 0 while warming up
}

// repeat calls f once to warm up, and then five times.
func (b *bench) repeat(f func()) { b.rounds(pick(-1, 0), pick(5, 1), f) }

// repeatLong calls f three times, with no warm-up: work of a minute or so warms itself.
func (b *bench) repeatLong(f func()) { b.rounds(0, pick(3, 1), f) }

// repeatFor is repeat for work on n events, or repeatLong if they are many.
func (b *bench) repeatFor(n int, f func()) {
	if n >= large() {
		b.repeatLong(f)
	} else {
		b.repeat(f)
	}
}

func (b *bench) rounds(first, n int, f func()) {
	for b.round = first; b.round < n; b.round++ {
		settle()
		start := time.Now()
		if f(); *full && time.Since(start) > 5*time.Second {
			b.Logf("pass %d of %d took %.0f s", b.round-first+1, n-first, time.Since(start).Seconds())
		}
	}
	b.round = 0
}

// settle keeps earlier work from being paid for by what is measured next.
func settle() {
	if *full {
		runtime.GC()
		syscall.Sync()
	}
}

// turns measures each side of a ratio. Which goes first changes with the repeat.
func (b *bench) turns(sides ...func() float64) []float64 {
	values := make([]float64, len(sides))
	for i := range sides {
		side := (i + b.round + len(sides)) % len(sides)
		values[side] = sides[side]()
	}
	return values
}

// around does long work between two measurements of a short baseline, and returns their mean.
func around(baseline func() float64, work func()) float64 {
	before := baseline()
	work()
	return (before + baseline()) / 2
}

// A table takes figures for the table of that name in the docs.
type table struct {
	b    *bench
	name string
}

func (b *bench) table(name string) table { return table{b, name} }

// add takes one repeat's sample of a figure.
func (t table) add(row, column, unit string, sample float64) *figure {
	f := &figure{Table: t.name, Row: row, Column: column, Unit: unit}
	if t.b.round < 0 {
		return f
	}
	if i := slices.IndexFunc(t.b.Figures, func(g *figure) bool { return g.Table == t.name && g.Row == row && g.Column == column }); i >= 0 {
		f = t.b.Figures[i]
	} else {
		t.b.Figures = append(t.b.Figures, f)
	}
	f.Samples = append(f.Samples, sample)
	return f
}

// count takes a figure that does not depend on the machine's speed.
func (t table) count(row, column, unit string, value float64) {
	t.add(row, column, unit, value).Exact = true
}

// set records a setting that the figures depend on.
func (b *bench) set(name string, value any) {
	if b.Settings == nil {
		b.Settings = map[string]string{}
	}
	b.Settings[name] = fmt.Sprint(value)
}

// The units. A rate's row or column says what it counts.
const (
	perSecond = "/s"
	times     = "x"
	mib       = "MiB"
	ms        = "ms"
	micros    = "µs"
)

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func millis(work func()) float64 { return seconds(work) * 1e3 }

// rate times work that handles n things.
func rate(n int, work func()) float64 { return float64(n) / seconds(work) }

// perCall returns the mean time in µs of short work, which it calls for a fifth of a second.
func perCall(work func()) float64 {
	start, calls := time.Now(), 0
	for batch := 1; calls == 0 || time.Since(start) < pick(200*time.Millisecond, 0); batch = 1 + calls/8 {
		for range batch {
			work()
		}
		calls += batch
	}
	return time.Since(start).Seconds() * 1e6 / float64(calls)
}

// latencies does the work n times, and returns what each took in ms.
func latencies(n int, work func()) []float64 {
	took := make([]float64, n)
	for i := range took {
		took[i] = millis(work)
	}
	return took
}

func percentile(p int, values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}

func median(values []float64) float64 { return percentile(50, values) }

// spread calls f for each i below n, from so many goroutines.
func spread(goroutines, n int, f func(goroutine, i int) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for g := range goroutines {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := f(g, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func counted(n int, noun string) string { return humanize.Comma(int64(n)) + " " + noun }
