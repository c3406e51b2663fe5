package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
)

const (
	settingsFile = "etc/deedlog/serve.toml"
	docFolder    = "usr/share/doc/deedlog"
	summary      = "record what AI agents do, as evidence that is checked offline"
	description  = `deedlog writes each prompt, tool call and approval of an AI agent to a
signed, append-only ledger. This package has the programs, and a service
for a team's server, which stays off until you enable it.`
)

func (r release) writeDeb(w io.Writer, b built) error {
	packed, err := r.debFiles(b)
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp("", "deedlog-deb")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	script := func(name string) string { return filepath.Join(r.checkout, "release", "deb", name) }
	info := &nfpm.Info{
		Name: "deedlog", Version: debVersion(r.version), Platform: b.os, Arch: b.arch, Section: "admin",
		Maintainer: "The deedlog authors", Description: summary + "\n" + description, License: "Apache-2.0",
		MTime: r.time, DisableGlobbing: true,
	}
	info.Depends = []string{"ca-certificates", "passwd"}
	info.Scripts = nfpm.Scripts{PostInstall: script("postinst"), PreRemove: script("prerm"), PostRemove: script("postrm")}
	info.Deb.Compression = fmt.Sprint("gzip:", r.level)
	for i, f := range packed {
		content := &files.Content{
			Source: filepath.Join(staging, strconv.Itoa(i)), Destination: "/" + f.name,
			FileInfo: &files.ContentFileInfo{Mode: f.mode, MTime: r.time},
		}
		if f.name == settingsFile {
			content.Type = files.TypeConfig
		}
		if err := os.WriteFile(content.Source, f.content, 0o600); err != nil {
			return err
		}
		info.Contents = append(info.Contents, content)
	}
	return deb.Default.Package(info, w)
}

// debFiles has nothing in /var/lib/deedlog, so that dpkg has no say over a ledger.
func (r release) debFiles(b built) ([]file, error) {
	packed := slices.Concat(within("usr/bin", b.programs), within(docFolder, b.licences))
	for _, names := range [][2]string{
		{"deb/serve.toml", settingsFile},
		{"deb/deedlog.service", "usr/lib/systemd/system/deedlog.service"},
		{"deb/copyright", docFolder + "/copyright"},
		{"README.txt", docFolder + "/README.txt"},
	} {
		f, err := r.read("release/"+names[0], names[1])
		if err != nil {
			return nil, err
		}
		packed = append(packed, f)
	}
	return packed, nil
}

// debVersion spells 1.2.0-rc.1 as 1.2.0~rc.1, which dpkg sorts before 1.2.0.
func debVersion(version string) string {
	return strings.ReplaceAll(strings.Replace(version, "-", "~", 1), "-", ".")
}
