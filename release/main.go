// Command release makes the files of a release: an archive for each system and processor, for Linux also a Debian
// package and a container image, and their checksums. `make dist` runs it.
//
// The same commit and the same version of Go give the same bytes, wherever and whenever it runs.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const allTargets = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64"

// compressionLevel is below the best, which takes several times as long.
const compressionLevel = 7

type target struct{ os, arch string }

// A release is all that decides the bytes of its files.
type release struct {
	checkout string
	version  string    // such as 1.2.0
	time     time.Time // of every file
	level    int       // of compression
}

func main() {
	checkout := flag.String("checkout", "..", "the checkout's `folder`")
	out := flag.String("out", "../dist", "the `folder` to make")
	version := flag.String("version", "", "the `version`, such as 1.2.0 (default from Git)")
	targets := flag.String("targets", "", "some of: "+allTargets)
	flag.Parse()
	if err := run(*checkout, *out, *version, *targets); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(checkout, out, version, targetList string) error {
	targets, err := parseTargets(targetList)
	if err != nil {
		return err
	}
	r := release{checkout: checkout, level: compressionLevel}
	r.version, r.time, err = identify(checkout, version, os.Getenv("SOURCE_DATE_EPOCH"))
	if err != nil {
		return err
	}
	return r.write(out, targets, r.build, os.Stdout)
}

func parseTargets(list string) (targets []target, err error) {
	names := strings.Fields(list)
	if len(names) == 0 {
		names = strings.Fields(allTargets)
	}
	for _, name := range names {
		if !slices.Contains(strings.Fields(allTargets), name) {
			return nil, fmt.Errorf("%q is not one of the targets: %s", name, allTargets)
		}
		system, arch, _ := strings.Cut(name, "/")
		targets = append(targets, target{system, arch})
	}
	return targets, nil
}

// write makes the folder out, and lists each file as it is done. The checksums come last, so a folder without them is unfinished.
func (r release) write(out string, targets []target, build func(target) (built, error), list io.Writer) error {
	if err := os.Mkdir(out, 0o755); err != nil {
		return err
	}
	sums := map[string][sha256.Size]byte{}
	for _, t := range targets {
		programs, err := build(t)
		if err != nil {
			return err
		}
		for _, a := range r.artifacts(t) {
			sums[a.name], err = writeArtifact(filepath.Join(out, a.name), a, programs)
			if err != nil {
				return fmt.Errorf("%s cannot be made: %w", a.name, err)
			}
			fmt.Fprintln(list, a.name)
		}
	}
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		text = fmt.Appendf(text, "%x  %s\n", sums[name], name)
	}
	if err := os.WriteFile(filepath.Join(out, "SHA256SUMS"), text, 0o644); err != nil {
		return err
	}
	fmt.Fprintln(list, "SHA256SUMS")
	return nil
}

// An artifact is one file of a release.
type artifact struct {
	name  string
	write func(io.Writer, built) error
}

func (r release) artifacts(t target) []artifact {
	switch t.os {
	case "windows":
		return []artifact{{r.name(t) + ".zip", r.writeZipArchive}}
	case "linux":
		return []artifact{
			{r.name(t) + ".tar.gz", r.writeTarArchive},
			{fmt.Sprintf("deedlog_%s_%s.deb", r.version, t.arch), r.writeDeb},
			{r.name(t) + ".oci.tar", r.writeImage},
		}
	}
	return []artifact{{r.name(t) + ".tar.gz", r.writeTarArchive}}
}

func (r release) name(t target) string {
	return fmt.Sprintf("deedlog_%s_%s_%s", r.version, t.os, t.arch)
}

func writeArtifact(path string, a artifact, programs built) (sum [sha256.Size]byte, err error) {
	out, err := os.Create(path)
	if err != nil {
		return sum, err
	}
	hash := sha256.New()
	err = a.write(io.MultiWriter(out, hash), programs)
	return [sha256.Size]byte(hash.Sum(nil)), errors.Join(err, out.Close())
}
