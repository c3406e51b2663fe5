package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	imageAccount = 65532 // the number that other images without root use
	imageHome    = "var/lib/deedlog"
)

// imageName has a host, so that no engine looks for it in a public registry, where the name could be anyone's.
func (r release) imageName() string {
	return "localhost/deedlog:" + strings.ReplaceAll(r.version, "+", "_")
}

// writeImage writes an OCI layout as a tar file. It also has the manifest.json by which Docker loads an image.
func (r release) writeImage(w io.Writer, b built) error {
	files, err := r.imageFiles(b)
	if err != nil {
		return err
	}
	var layer bytes.Buffer
	if err := r.writeTarGz(&layer, files); err != nil {
		return err
	}
	image, err := r.imageOf(b.target, layer.Bytes())
	if err != nil {
		return err
	}
	layout, err := r.layoutOf(image, b.target, layer.Bytes())
	if err != nil {
		return err
	}
	return r.writeTar(w, layout)
}

func (r release) imageFiles(b built) ([]file, error) {
	settings, err := r.read("release/image/serve.toml", settingsFile)
	if err != nil {
		return nil, err
	}
	passwd := fmt.Appendf(nil, "root:x:0:0::/:/sbin/nologin\ndeedlog:x:%d:%[1]d::/%s:/sbin/nologin\n", imageAccount, imageHome)
	group := fmt.Appendf(nil, "root:x:0:\ndeedlog:x:%d:\n", imageAccount)
	return slices.Concat(within("usr/bin", b.programs), within(docFolder, b.licences), []file{
		settings,
		{name: "etc/passwd", mode: 0o644, content: passwd},
		{name: "etc/group", mode: 0o644, content: group},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: rootCertificates()},
		{name: "tmp", mode: fs.ModeDir | fs.ModeSticky | 0o777},
		{name: imageHome, mode: fs.ModeDir | 0o700, owner: imageAccount},
	}), nil
}

// rootCertificates returns Mozilla's roots as go.mod pins them. It leaves out those that Mozilla trusts only in part,
// since a PEM file cannot say so.
func rootCertificates() []byte {
	text := []byte("# Root certificates from Mozilla's NSS, under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/\n")
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func (r release) imageOf(t target, compressedLayer []byte) (v1.Image, error) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(compressedLayer)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	created := v1.Time{Time: r.time}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: t.os, Architecture: t.arch, Created: created, RootFS: v1.RootFS{Type: "layers"}, Config: r.imageConfig(),
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "make dist"}})
}

func (r release) imageConfig() v1.Config {
	return v1.Config{
		User:         fmt.Sprintf("%d:%[1]d", imageAccount), // by number, which Kubernetes can tell from root
		Entrypoint:   []string{"/usr/bin/deedlog"},
		Cmd:          []string{"serve", "--config", "/" + settingsFile},
		Env:          []string{"PATH=/usr/bin", "HOME=/" + imageHome, "DEEDLOG_DIR=/" + imageHome + "/ledger"},
		WorkingDir:   "/" + imageHome,
		Volumes:      map[string]struct{}{"/" + imageHome: {}},
		ExposedPorts: map[string]struct{}{"4318/tcp": {}},
		Labels: map[string]string{
			"org.opencontainers.image.title":       "deedlog",
			"org.opencontainers.image.description": summary,
			"org.opencontainers.image.version":     r.version,
			"org.opencontainers.image.licenses":    "Apache-2.0",
		},
	}
}

// layoutOf returns the files that hold an image of one layer.
func (r release) layoutOf(image v1.Image, t target, layer []byte) ([]file, error) {
	config, err := image.RawConfigFile()
	if err != nil {
		return nil, err
	}
	manifest, err := image.RawManifest()
	if err != nil {
		return nil, err
	}
	index, err := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{
		Platform:    &v1.Platform{OS: t.os, Architecture: t.arch},
		Annotations: map[string]string{"org.opencontainers.image.ref.name": r.imageName(), "io.containerd.image.name": r.imageName()},
	}}).RawManifest()
	if err != nil {
		return nil, err
	}
	configBlob, layerBlob := blob(config), blob(layer)
	forDocker, err := json.Marshal(tarball.Manifest{
		{Config: configBlob.name, RepoTags: []string{r.imageName()}, Layers: []string{layerBlob.name}},
	})
	return []file{
		configBlob, layerBlob, blob(manifest),
		{name: "oci-layout", mode: 0o644, content: []byte(`{"imageLayoutVersion":"1.0.0"}`)},
		{name: "index.json", mode: 0o644, content: index},
		{name: "manifest.json", mode: 0o644, content: forDocker},
	}, err
}

func blob(content []byte) file {
	return file{name: fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(content)), mode: 0o644, content: content}
}
