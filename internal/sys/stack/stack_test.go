package stack

import (
	"runtime/debug"
	"testing"
	"unsafe"
)

//go:noinline
func descend(depth int) byte {
	var frame [1 << 10]byte
	if depth > 0 {
		frame[depth] = descend(depth - 1)
	}
	return frame[depth]
}

func TestAGrownStackIsNotCopiedAgain(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection shrinks stacks
	moved := make(chan bool)
	go func() {
		Grow()
		var local byte
		before := uintptr(unsafe.Pointer(&local))
		descend(40)
		moved <- uintptr(unsafe.Pointer(&local)) != before
	}()
	if <-moved {
		t.Error("40 KiB of frames moved the stack")
	}
}
