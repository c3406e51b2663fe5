package heapfloor

import (
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyASmallHeapGetsMoreRoom(t *testing.T) {
	const floor = 16 << 20
	t.Setenv("GOGC", "100")
	before := read("/gc/gogc:percent")
	Keep(floor)
	Equal(t, read("/gc/gogc:percent"), before, "GOGC where the environment sets it")

	t.Setenv("GOGC", "")
	Keep(floor)
	isNearFloor := func() bool {
		runtime.GC()
		goal := read("/gc/heap/goal:bytes")
		return floor*3/4 < goal && goal <= floor
	}
	Eventually(t, "a small heap may grow to the floor", isNearFloor)
	large := make([]byte, floor)
	Eventually(t, "a large heap has the default pace", func() bool {
		runtime.GC()
		return read("/gc/gogc:percent") == 100
	})
	runtime.KeepAlive(large)
	Eventually(t, "the floor is back", isNearFloor)
}
