package snapshot

import "time"

// A stamp is a hash of what stat says of a file: its size, its times, its inode and its mode.
type stamp uint64

const noStamp stamp = 0

// with returns a stamp that also depends on the values. It is never noStamp.
func (s stamp) with(values ...uint64) stamp {
	const odd = 0x9e3779b97f4a7c15
	for _, v := range values {
		s = (s ^ stamp(v)) * odd
		s ^= s >> 32
	}
	return max(s, 1)
}

func (s stamp) withText(text string) stamp {
	for _, b := range []byte(text) {
		s = s.with(uint64(b))
	}
	return s.with(uint64(len(text)))
}

// A status is what stat says of a file.
type status struct {
	stamp     stamp
	changed   time.Time
	isRegular bool
}

// clockTick is the coarsest that a file system's times are. What has changed within
// it may change again, and keep its stamp.
const clockTick = 2 * time.Second

func (s status) isSettled(now time.Time) bool { return now.Sub(s.changed) > clockTick }
