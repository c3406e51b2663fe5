//go:build js

package main

import (
	"reflect"
	"runtime/debug"
)

// gap moves the heap above the addresses of all functions. It is never touched, and so takes no physical memory.
//
// In WebAssembly a function's address is its index times 65,536, which can also be an address in the heap. Package
// reflect keeps one as a pointer whenever a template calls a method. If the collector followed that
// pointer into freed memory, it would stop the program. golang.org/issue/80472 is a fault of the same kind.
var gap [1280 << 20]byte

// WebAssembly has 4 GiB, with the gap. Well below that, memory is cheaper than collecting it on the one thread.
const (
	gcPercent   = 200
	memoryLimit = 2 << 30
)

func setUpHeap() {
	const laterFunctions = 1000 << 16 // those that the linker puts after this package's
	endOfFunctions := reflect.ValueOf(setUpHeap).Pointer() + laterFunctions
	endOfGap := reflect.ValueOf(&gap).Pointer() + uintptr(len(gap)) // this use also keeps the linker from dropping it
	if endOfFunctions > endOfGap {
		panic("the program has outgrown the gap before its heap")
	}
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memoryLimit)
}
