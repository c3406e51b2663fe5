package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const allPrograms = "./cmd/..."

// built has what a target's artifacts are made of.
type built struct {
	target
	programs []file
	licences []file // deedlog's own, and the notices of what it links
}

// env overrides each setting of the host's that changes a program's bytes. An empty value would not outrank
// `go env -w`, so the empty list of experiments is a comma.
func (t target) env() []string {
	return []string{
		"GOOS=" + t.os, "GOARCH=" + t.arch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0",
		"GOFLAGS=-mod=readonly", "GOEXPERIMENT=,", "GOFIPS140=off", "GOWORK=off",
	}
}

func (r release) build(t target) (built, error) {
	folder, err := os.MkdirTemp("", "deedlog-release")
	if err != nil {
		return built{}, err
	}
	defer os.RemoveAll(folder)
	_, err = output(r.checkout, t.env(), "go", "build", "-trimpath", "-buildvcs=false", r.linkerFlags(), "-o", folder, allPrograms)
	if err != nil {
		return built{}, err
	}
	return r.collect(t, folder)
}

func (r release) linkerFlags() string {
	return "-ldflags=-s -w -X github.com/deedlog/deedlog/internal/cli/command.released=v" + r.version
}

// collect reads the programs in a folder, and adds the licences.
func (r release) collect(t target, folder string) (built, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return built{}, err
	}
	b := built{target: t}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return built{}, err
		}
		b.programs = append(b.programs, file{name: entry.Name(), mode: 0o755, content: content})
	}
	licence, err := r.read("LICENSE", "LICENSE")
	if err != nil {
		return built{}, err
	}
	notices, err := r.notices(t)
	b.licences = []file{licence, {name: "THIRD-PARTY-NOTICES", mode: 0o644, content: notices}}
	return b, err
}

// output runs a program in a folder, with further variables, and returns what it prints.
func output(folder string, env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Environ(), env...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s failed: %w\n%s", program, args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(printed)), nil
}
