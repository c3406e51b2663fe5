package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheVersionAndTheTimeComeFromTheCommit(t *testing.T) {
	checkout := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(checkout))
	t.Setenv("GIT_COMMITTER_DATE", "2027-03-04T05:06:07+02:00")
	git := func(args ...string) string {
		identity := []string{"-C", checkout, "-c", "user.name=Ana", "-c", "user.email=ana@example.com"}
		return strings.TrimSpace(succeeds(t, exec.Command(tool(t, "git"), append(identity, args...)...)))
	}
	commit := func() (hash string) {
		git("commit", "--allow-empty", "-m", "A change")
		return git("rev-parse", "HEAD")[:12]
	}
	gives := func(version, epoch, want string) {
		t.Helper()
		version, at, err := identify(checkout, version, epoch)
		ok(t, err)
		equal(t, version+at.Format(" 2006-01-02 15:04 MST"), want, "the version and the time")
	}

	gives("v1.0.0", "1800000000", "1.0.0 2027-01-15 08:00 UTC")
	for given, want := range map[[2]string]string{
		{"1.0.0", ""}: "Without Git, give both", {"1.0", "1800000000"}: "is not a version", {"1.0.0 x", ""}: "is not a version",
		{"1.0.0", "today"}: "SOURCE_DATE_EPOCH must be", {"1.0.0", "0"}: "after 1979",
	} {
		_, _, err := identify(checkout, given[0], given[1])
		refused(t, err, want)
	}

	git("init")
	gives("", "", "0.0.0-20270304030607-"+commit()+" 2027-03-04 03:06 UTC")
	for _, tag := range []string{"v1.9.0", "v1.10.0", "v2", "latest"} {
		git("tag", tag)
	}
	gives("", "", "1.10.0 2027-03-04 03:06 UTC")
	gives("", "1800000000", "1.10.1-0.20270304030607-"+commit()+" 2027-01-15 08:00 UTC")
	write(t, filepath.Join(checkout, "new.go"), "", 0o644)
	gives("2.0.0", "", "2.0.0+dirty 2027-03-04 03:06 UTC")
}

func TestAnUnknownTargetIsRefused(t *testing.T) {
	_, err := parseTargets("linux/amd64 linux/386")
	refused(t, err, `"linux/386" is not one of the targets`)
}
