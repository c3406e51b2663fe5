// Package stack grows a goroutine's stack in one step.
//
// A stack starts small, and the runtime copies it each time that it doubles. A copy from deep
// within SQLite looks up every frame in the program's tables, which a process that has just
// started must first page in. That would be about 3% of a hook's time.
package stack

// frameSize makes the runtime choose a stack of 64 KiB, which is enough for recording a step.
const frameSize = 48 << 10

// Grow is for the start of a goroutine that will run SQL, while there are few frames to copy.
func Grow() { reserve(false, 0) }

// reserve has a large frame, whose pages it touches only if it reads.
//
//go:noinline
func reserve(read bool, at int) byte {
	if !read {
		return 0
	}
	var frame [frameSize]byte
	return frame[at]
}
