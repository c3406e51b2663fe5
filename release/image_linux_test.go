package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// loadImage reads the image as an OCI layout, and requires that Docker's way of reading it finds the same.
func loadImage(t *testing.T) v1.Image {
	path, folder := packed(t, ".oci.tar"), t.TempDir()
	succeeds(t, exec.Command("tar", "-xf", path, "-C", folder))
	index := must(layout.ImageIndexFromPath(folder))
	ok(t, validate.Index(index))
	listed := must(index.IndexManifest()).Manifests[0]
	equal(t, listed.Annotations["org.opencontainers.image.ref.name"], "localhost/deedlog:1.2.0-rc.1", "its name")
	equal(t, listed.Platform.String(), "linux/"+host.arch, "its platform")
	image := must(index.Image(listed.Digest))
	equal(t, must(must(tarball.ImageFromPath(path, nil)).ConfigName()), must(image.ConfigName()), "the id by Docker's manifest")
	return image
}

func TestTheProgramsRunInTheImageWithNothingElse(t *testing.T) {
	t.Parallel()
	image, container := loadImage(t), newRoot(t)
	unpack := exec.Command("tar", "-xpf", "-", "--numeric-owner", "-C", container.folder)
	unpack.Stdin = mutate.Extract(image)
	succeeds(t, unpack)

	config := must(image.ConfigFile()).Config
	must(fmt.Sscanf(config.User, "%d:%d", &container.uid, &container.gid))
	equal(t, container.uid > 0 && container.gid > 0, true, "the image's user is not root")
	container.env, container.workdir = config.Env, config.WorkingDir
	serve := slices.Concat(config.Entrypoint, config.Cmd)
	has(t, container.run(append(serve, "--check")...), "the ledger in /var/lib/deedlog/ledger at :4318")
	unmade, _ := container.command(serve...).CombinedOutput()
	has(t, string(unmade), "Run `deedlog init --config /etc/deedlog/serve.toml` to make one")
	container.recordsAndProves(serve)
	container.run(append(config.Entrypoint, "demo")...)

	equal(t, fmt.Sprint(config.Volumes), "map[/var/lib/deedlog:{}]", "the volumes")
	has(t, read(container.path("var/lib/deedlog/ledger/keys/keyring.json")), "deedlog.keyring")
	roots := strings.Count(read(container.path("etc/ssl/certs/ca-certificates.crt")), "BEGIN CERTIFICATE")
	equal(t, roots > 100, true, fmt.Sprintf("%d root certificates are over 100", roots))
}
