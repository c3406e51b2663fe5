// Command deedlog-verify checks deedlog evidence offline. It links no HTTP,
// database or process code.
package main

import (
	"os"
	"runtime"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
)

func main() {
	// The live heap is so small that the collector would run every few hundred events. This is never
	// touched, and spaces the runs out by a fixed amount, where a higher GOGC would multiply a large heap.
	ballast := make([]byte, 12<<20)
	code := command.Main(verifycmd.Program())
	runtime.KeepAlive(ballast)
	os.Exit(code)
}
