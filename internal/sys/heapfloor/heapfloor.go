// Package heapfloor has the garbage collector run less often while the heap is small.
//
// By default it runs whenever the heap has doubled. A server keeps only a few MiB, so under load
// that is dozens of times a second, and each time it scans the stack of every connection.
// A higher GOGC would also multiply a large heap, which a floor leaves alone.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Keep lets the process's heap grow fivefold between collections from now on, as far as that stays below floor bytes.
// It does nothing if the environment sets GOGC. A GOMEMLIMIT still holds.
func Keep(floor uint64) {
	if os.Getenv("GOGC") == "" {
		adjust(floor)
	}
}

// adjust sets the collector's pace, and has itself called again after the next collection.
func adjust(floor uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	live := samples[0].Value.Uint64()
	roots := samples[1].Value.Uint64() + samples[2].Value.Uint64()
	debug.SetGCPercent(percent(floor, live, roots))

	garbage := new([32]byte) // a smaller one might share its allocation, and live on
	runtime.AddCleanup(garbage, adjust, floor)
}

// percent returns the GOGC that puts the next collection at the floor, or the default if that is later.
// The runtime collects at live + (live+roots)*GOGC/100, and never before 4 MiB*GOGC/100.
func percent(floor, live, roots uint64) int {
	const standard, smallestHeap = 100, 4 << 20
	// A heap that grows at a stroke keeps the old pace for one collection, so that must not be too slow.
	const highest = 400
	if live >= floor {
		return standard
	}
	wanted := int(100 * (floor - live) / max(live+roots, smallestHeap))
	return min(max(wanted, standard), highest)
}
