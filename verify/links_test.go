package verify_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const module = "github.com/deedlog/deedlog"

// linked returns a field of every package that pkg links, sorted and without repeats.
func linked(t *testing.T, pkg, template string) []string {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", template, module+"/"+pkg)
	values := strings.Fields(string(Must(list.Output())))
	slices.Sort(values)
	return slices.Compact(values)
}

func TestTheVerifierLinksLittle(t *testing.T) {
	var own []string
	for _, dep := range linked(t, "verify", "{{.ImportPath}}") {
		// Package x509 brings in package net, for its type of address.
		Equal(t, dep == "crypto/tls" || dep == "net/http", false, "package verify links "+dep)
		if name, ok := strings.CutPrefix(dep, module+"/"); ok {
			own = append(own, name)
		}
	}
	want := []string{
		"internal/format",
		"internal/format/fixedbase",
		"internal/merkle",
		"internal/sys/errkind",
		"internal/sys/parallel",
		"internal/sys/remedy",
		"internal/sys/usertext",
		"internal/verifier/input",
		"internal/verifier/rfc3161",
		"internal/verifier/sequence",
		"verify",
	}
	Equal(t, strings.Join(own, " "), strings.Join(want, " "), "its own packages")

	program := linked(t, "cmd/deedlog-verify", "{{.ImportPath}}")
	for _, banned := range []string{"net/http", "database/sql", "os/exec"} {
		Equal(t, slices.Contains(program, banned), false, "deedlog-verify links "+banned)
	}
}

// An auditor has to trust each of these, so one more is a decision.
func TestTheModulesOfTheVerifiersProgram(t *testing.T) {
	t.Setenv("GOOS", "linux")
	t.Setenv("GOARCH", "amd64")
	want := []string{
		"filippo.io/edwards25519",
		"filippo.io/mldsa",
		"github.com/deedlog/deedlog",
		"github.com/digitorus/pkcs7",
		"github.com/digitorus/timestamp",
		"github.com/go-json-experiment/json",
		"github.com/mitchellh/go-wordwrap",
		"github.com/spf13/cobra",
		"github.com/spf13/pflag",
		"github.com/transparency-dev/formats",
		"github.com/transparency-dev/merkle",
		"github.com/zeebo/blake3",
		"golang.org/x/crypto",
		"golang.org/x/mod",
		"golang.org/x/sys",
		"golang.org/x/term",
		"golang.org/x/text",
	}
	got := linked(t, "cmd/deedlog-verify", "{{with .Module}}{{.Path}}{{end}}")
	Equal(t, strings.Join(got, " "), strings.Join(want, " "), "the modules that deedlog-verify links")
}
