package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// newDebian returns a root with this host's dpkg and what the package's scripts run. systemd's commands only note that they ran.
func newDebian(t *testing.T) root {
	r := newRoot(t)
	copyIn := func(source, name string) { write(t, r.path(name), read(source), 0o755) }
	for name := range strings.FieldsSeq("dpkg dpkg-deb dpkg-split dpkg-statoverride diff getent groupadd install rm rmdir sh tar useradd") {
		program := tool(t, name)
		copyIn(program, "usr/bin/"+name)
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(succeeds(t, exec.Command(tool(t, "ldd"), program)), -1) {
			copyIn(library, library)
		}
	}
	for _, name := range []string{"systemctl", "deb-systemd-invoke"} {
		write(t, r.path("usr/bin/"+name), "#!/bin/sh\necho \"$@\" >>/asked\n", 0o755)
	}
	ok(t, os.Symlink("usr/bin", r.path("bin")))
	passwd, group := "root:x:0:0::/:/bin/sh\n", "root:x:0:\n"
	if !canOwn {
		passwd, group = passwd+"deedlog:x:0:0::/var/lib/deedlog:/bin/sh\n", group+"deedlog:x:0:\n"
	}
	for name, text := range map[string]string{
		"etc/passwd": passwd, "etc/group": group, "dev/null": "", "asked": "", "tmp/.keep": "",
		"var/lib/dpkg/status": "", "run/systemd/system/.keep": "",
	} {
		write(t, r.path(name), text, 0o644)
	}
	ok(t, os.Chmod(r.path("tmp"), os.ModeSticky|0o777))
	return r
}

// dpkg returns what dpkg has printed, and what the package has asked of systemd.
func (r root) dpkg(args ...string) (printed, asked string) {
	r.t.Helper()
	write(r.t, r.path("asked"), "", 0o644)
	printed = r.run(append([]string{"/usr/bin/dpkg", "--force-depends,bad-path,unsafe-io"}, args...)...)
	return printed, strings.ReplaceAll(strings.TrimSpace(read(r.path("asked"))), "\n", "; ")
}

// upgradeTo installs a later version, whose one program is empty.
func (r root) upgradeTo(version string) (printed, asked string) {
	later := sample
	later.version = version
	out := must(os.Create(r.path("later.deb")))
	defer out.Close()
	ok(r.t, later.writeDeb(out, built{target: host, programs: []file{{name: "deedlog", mode: 0o755}}}))
	return r.dpkg("--refuse-downgrade", "--install", "/later.deb")
}

func (r root) rights(name string) string {
	info := must(os.Stat(r.path(name)))
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%o %d:%d", info.Mode().Perm(), stat.Uid, stat.Gid)
}

// asService returns the root as the unit's account has it, and the unit's command line.
func (r root) asService() (service root, serve []string) {
	unit := read(r.path("usr/lib/systemd/system/deedlog.service"))
	setting := func(name string) string {
		return regexp.MustCompile("(?m)^" + name + "=(.*)").FindStringSubmatch(unit)[1]
	}
	account := strings.Split(r.run("/usr/bin/getent", "passwd", setting("User")), ":")
	must(fmt.Sscan(account[2]+" "+account[3], &r.uid, &r.gid))
	r.env = []string{"PATH=/usr/bin", "HOME=" + account[5]}
	r.workdir = setting("WorkingDirectory")
	return r, strings.Fields(setting("ExecStart"))
}

func TestThePackageInstallsServesUpgradesAndLeavesTheLedger(t *testing.T) {
	t.Parallel()
	debian := newDebian(t)
	write(t, debian.path("first.deb"), read(packed(t, ".deb")), 0o644)
	printed, asked := debian.dpkg("--install", "/first.deb")
	has(t, printed, "follow the comments in /etc/deedlog/serve.toml")
	equal(t, asked, "--system daemon-reload", "what an installation asks of systemd")
	service, serve := debian.asService()
	if canOwn {
		equal(t, service.uid > 0, true, "the service's account is not root")
		equal(t, debian.rights(settingsFile), fmt.Sprint("640 0:", service.gid), "the rights of the settings")
		equal(t, debian.rights("var/lib/deedlog"), fmt.Sprintf("700 %d:%d", service.uid, service.gid), "the rights of the home")
	}
	has(t, service.run(append(serve, "--check")...), "the ledger in /var/lib/deedlog/ledger at 127.0.0.1:4318")
	service.recordsAndProves(serve, "--config", "/"+settingsFile)
	database := debian.path("var/lib/deedlog/ledger/ledger.db")
	recorded, rights := read(database), debian.rights(settingsFile)

	write(t, debian.path(settingsFile), "# edited", 0)
	_, asked = debian.upgradeTo("1.2.0")
	equal(t, asked, "--system daemon-reload; try-restart deedlog.service", "what an upgrade asks of systemd")
	equal(t, read(debian.path(settingsFile))+debian.rights(settingsFile), "# edited"+rights, "the settings and their rights")
	write(t, debian.path("var/lib/deedlog/ledger/keys/postgres"), "", 0o600)
	printed, asked = debian.upgradeTo("1.2.1-0.20270102000000-0123456789ab")
	has(t, printed, "was not restarted, since its ledger is in PostgreSQL")
	equal(t, asked, "--system daemon-reload", "what an upgrade on PostgreSQL asks of systemd")

	_, asked = debian.dpkg("--remove", "deedlog")
	equal(t, asked, "stop deedlog.service; --system daemon-reload", "what a removal asks of systemd")
	equal(t, read(debian.path(settingsFile)), "# edited", "the settings")
	printed, _ = debian.dpkg("--purge", "deedlog")
	has(t, printed, "/var/lib/deedlog is kept")
	equal(t, read(database) == recorded, true, "the database is as it was")
	for _, gone := range []string{"usr/bin/deedlog", "etc/deedlog"} {
		_, err := os.Stat(debian.path(gone))
		equal(t, os.IsNotExist(err), true, gone+" is gone")
	}

	debian.upgradeTo("1.3.0")
	again, _ := debian.asService()
	equal(t, again.uid, service.uid, "the account after a new installation")
}

func TestSystemdAcceptsTheUnitAndFindsItConfined(t *testing.T) {
	t.Parallel()
	analyze := tool(t, "systemd-analyze")
	// The program must exist, and is not run.
	text := strings.Replace(read("deb/deedlog.service"), "ExecStart=/usr/bin/deedlog", "ExecStart="+tool(t, "true"), 1)
	unit := filepath.Join(t.TempDir(), "deedlog.service")
	write(t, unit, text, 0o644)
	equal(t, succeeds(t, exec.Command(analyze, "verify", "--recursive-errors=no", "--man=no", unit)), "", "systemd's complaints")
	has(t, succeeds(t, exec.Command(analyze, "security", "--offline=true", "--threshold=20", unit)), "Overall exposure level")
}
