package gitfiles

import (
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The package snapshot compares what these readers find with what Git does.

func FuzzIndex(f *testing.F) {
	fields := strings.Repeat("\x00", 62)
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + fields + "a\x00"))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + fields + "\x00ab\x00" + fields + "\x01c\x00link"))
	f.Fuzz(func(t *testing.T, data []byte) {
		paths, rest := parseIndex(data, 20)
		Equal(t, len(paths)*len(fields)+len(rest) <= len(data), true, "whether each path has an entry of its own")
	})
}

func FuzzPatterns(f *testing.F) {
	f.Add("a/**/[!b-d[:digit:]]*\\ ", "a/x/y/e ")
	f.Fuzz(func(t *testing.T, line, path string) {
		if strings.Contains(line, "\n") {
			return
		}
		levels := strings.Split(path, "/")
		_, matched := parsePatterns("/"+line, false).Match(levels, true)
		ignored, matchedNegated := parsePatterns("!/"+line, false).Match(levels, true)
		Equal(t, [2]bool{matchedNegated, ignored}, [2]bool{matched, false}, "whether the negated pattern matches, and ignores")
	})
}
