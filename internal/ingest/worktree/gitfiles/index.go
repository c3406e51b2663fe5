package gitfiles

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
)

// Tracked lists the paths in an index, sorted, with forward slashes.
type Tracked []string

// Tracked reads the repository's index. Of a damaged one it returns what comes before the damage.
func (r Repository) Tracked() Tracked {
	paths, extensions := parseIndex(readFile(r.Index, maxIndexFile), r.hashSize)
	// A split index names the file that has most of its entries.
	const headerSize = 8
	if bytes.HasPrefix(extensions, []byte("link")) && len(extensions) >= headerSize+r.hashSize {
		name := "sharedindex." + hex.EncodeToString(extensions[headerSize:][:r.hashSize])
		shared, _ := parseIndex(readFile(filepath.Join(filepath.Dir(r.Index), name), maxIndexFile), r.hashSize)
		paths = append(paths, shared...)
	}
	if !slices.IsSorted(paths) {
		slices.Sort(paths)
	}
	return paths
}

// Has reports whether the path, or anything below it, is tracked.
func (t Tracked) Has(path string) bool {
	if _, found := slices.BinarySearch(t, path); found {
		return true
	}
	next, _ := slices.BinarySearch(t, path+"/")
	return next < len(t) && strings.HasPrefix(t[next], path+"/")
}

// parseIndex reads versions 2 to 4 of gitformat-index(5), and returns the paths and what follows them.
func parseIndex(data []byte, hashSize int) (paths []string, rest []byte) {
	const (
		headerSize   = 12
		statSize     = 40
		flagsSize    = 2
		hasMoreFlags = 0x4000
		// In version 4 a path repeats part of the one before, so a small file could stand for a great many bytes.
		maxPath = 4096
	)
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil, nil
	}
	version := binary.BigEndian.Uint32(data[4:])
	count := binary.BigEndian.Uint32(data[8:])
	rest = data[headerSize:]
	previous := ""
	for range count {
		start := statSize + hashSize + flagsSize
		if len(rest) < start+flagsSize {
			return paths, nil
		}
		if binary.BigEndian.Uint16(rest[start-flagsSize:])&hasMoreFlags != 0 {
			start += flagsSize
		}
		kept := 0
		if version == 4 {
			dropped, size := offsetNumber(rest[start:])
			kept = len(previous) - dropped
			start += size
		}
		length := bytes.IndexByte(rest[start:], 0)
		if length < 0 || kept < 0 || kept > maxPath {
			return paths, nil
		}
		previous = previous[:kept] + string(rest[start:start+length])
		paths = append(paths, previous)
		end := start + length + 1
		if version != 4 {
			end = (end + 7) / 8 * 8
		}
		rest = rest[min(end, len(rest)):]
	}
	return paths, rest
}

// offsetNumber reads Git's own form of a number with seven bits a byte, up to three bytes.
func offsetNumber(data []byte) (n, size int) {
	for _, b := range data[:min(len(data), 3)] {
		n = n<<7 | int(b&0x7f)
		size++
		if b&0x80 == 0 {
			break
		}
		n++
	}
	return n, size
}
