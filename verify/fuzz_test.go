package verify_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	forger "github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/verify"
)

var forgersKeys = sync.OnceValue(forger.NewKeys)

// built returns the files of an archive or a package, and its trust file.
func built(kind verify.Evidence) (files map[string][]byte, opts verify.Options) {
	_, all := forgersKeys().Build(forger.Recipe{Kind: kind, Files: func(f map[string][]byte) { files = f }})
	return files, verify.Options{Trust: all["trust.json"]}
}

// showsNothingFalse fails if verified evidence has a file that would be taken for a part of it, and is none.
func showsNothingFalse(t *testing.T, r *verify.Report, honest, found map[string][]byte) {
	if r.Verdict != verify.Verified {
		return
	}
	vouched := 0
	for name, data := range found {
		if slices.ContainsFunc(r.Unchecked, func(u string) bool { return u == name || strings.HasSuffix(u, "/") && strings.HasPrefix(name, u) }) || len(r.Unchecked) == 100 {
			continue
		}
		isTrue := false
		for own, text := range honest {
			isTrue = isTrue || path.Base(own) == path.Base(name) && bytes.Equal(data, text)
		}
		Equal(t, isTrue, true, fmt.Sprintf("%q is not listed as unchecked, and that it is true", name))
		vouched++
	}
	if r.Evidence == verify.Package && len(r.Unchecked) < 100 {
		Equal(t, vouched, len(honest), "the files of the package")
	}
}

func FuzzFolderAndZipAgree(f *testing.F) {
	archive, opts := built(verify.Archive)
	pack, _ := built(verify.Package)
	for _, script := range fuzzing.Scripts {
		f.Add(false, script)
		f.Add(true, script)
	}
	f.Fuzz(func(t *testing.T, packaged bool, script string) {
		if len(script) > 1000 {
			return // its paths could grow past the system's limit
		}
		files := map[bool]map[string][]byte{false: archive, true: pack}[packaged]
		dir := fuzzing.Arrange(t, files, script)
		zipped, found := fuzzing.ZipFolder(t, dir)
		ofFolder, folderErr := verify.Path(t.Context(), dir, opts)
		if folderErr == nil {
			showsNothingFalse(t, ofFolder, files, found)
		}
		// In a zip file a backslash parts names, and some names are refused.
		if ofZip, err := verify.Path(t.Context(), zipped, opts); !strings.Contains(script, `\`) && (err == nil || !strings.Contains(err.Error(), "unpack it")) {
			Equal(t, summary(ofZip, err), summary(ofFolder, folderErr), fmt.Sprintf("what the zip file gives (%v, and the folder %v)", err, folderErr))
		}
	})
}

func summary(r *verify.Report, err error) string {
	if err != nil {
		return "refused"
	}
	return fmt.Sprintf("%s %s %q %v %q", r.Verdict, r.Evidence, found(r), r.Claims, r.Unchecked)
}

func FuzzChangedZipShowsNothingFalse(f *testing.F) {
	files, opts := built(verify.Package)
	f.Add(forger.Zip(files))
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := verify.Path(t.Context(), fuzzing.Save(t, file), opts); err == nil && r.Package != nil {
			unpacked := map[string][]byte{}
			for _, entry := range Must(zip.NewReader(bytes.NewReader(file), int64(len(file)))).File {
				if name := strings.ReplaceAll(entry.Name, `\`, "/"); !strings.HasSuffix(name, "/") {
					unpacked[path.Clean("./"+name)], _ = io.ReadAll(Must(entry.Open())) // it also checks the descriptor
				}
			}
			showsNothingFalse(t, r, files, unpacked)
		}
	})
}

// Of a package's files, and of all that comes with other evidence, one is changed.
func FuzzChangedInputClaimsNoMore(f *testing.F) {
	type input struct {
		name  string
		files map[string][]byte
		check func(t *testing.T, files map[string][]byte) (*verify.Report, error)
	}
	var inputs []input
	for _, recipe := range []forger.Recipe{
		{Kind: verify.Package, Held: []uint64{9}, Proofs: [][2]uint64{{9, 20}}},
		{Kind: verify.Capsule, Of: 2, To: 8, Cover: 10, Withheld: []uint64{5}, Disclosed: []uint64{5, 7}, Held: []uint64{20}, Proofs: [][2]uint64{{10, 20}}},
		{Kind: verify.InclusionProof, Of: 9, To: 14, Cover: 20},
		{Kind: verify.ConsistencyProof, From: 3, To: 11, Held: []uint64{3, 11}},
	} {
		in, files := forgersKeys().Build(recipe)
		check := func(t *testing.T, files map[string][]byte) (*verify.Report, error) {
			opts := verify.Options{Trust: files[in.Trust], Disclosure: files[in.Disclosure]}
			for _, name := range in.Checkpoints {
				opts.Checkpoints = append(opts.Checkpoints, files[name])
			}
			for _, name := range in.Proofs {
				opts.Proofs = append(opts.Proofs, files[name])
			}
			return verify.Path(t.Context(), filepath.Join(fuzzing.Arrange(t, files, ""), in.Evidence), opts)
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if name != in.Trust {
				f.Add(uint8(len(inputs)), files[name], uint16(0), uint8(0))
				inputs = append(inputs, input{name, files, check})
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte, at uint16, how uint8) {
		in := inputs[int(which)%len(inputs)]
		changed := maps.Clone(in.files)
		changed[in.name] = append([]byte{}, fuzzing.Change(text, at, how)...)
		same := bytes.Equal(changed[in.name], in.files[in.name])
		r, err := in.check(t, changed)
		if err != nil || r.Verdict != verify.Verified {
			Equal(t, same, false, "whether the honest evidence is refused")
			return
		}
		honest := Must(in.check(t, in.files))
		if r.Evidence != honest.Evidence || r.Event != nil && r.Event.Seq != honest.Event.Seq {
			return // another seed, which is as true
		}
		Equal(t, string(format.Encode(r.Package)), string(format.Encode(honest.Package)), "the package")
		if r.Event != nil {
			r.Event.CoverSize, r.Event.Confirmed = honest.Event.CoverSize, honest.Event.Confirmed
			Equal(t, string(format.Encode(r.Event)), string(format.Encode(honest.Event)), "the event")
		}
		for _, step := range r.Disclosed {
			Equal(t, bytes.Contains(format.Encode(honest.Disclosed), format.Encode(step)), true, "the disclosed step is true")
		}
		if strings.HasPrefix(in.name, "evidence/") && !same {
			// The seal's checkpoint is not itself signed, and may lose or gain a line.
			unsealed := func(file []byte) format.Hash { return Must(format.ParsePackage(file)).PayloadHash() }
			Equal(t, path.Base(in.name), format.PackageManifest, "the file of a package that changed")
			Equal(t, unsealed(changed[in.name]), unsealed(in.files[in.name]), "what its manifest says")
		}
	})
}
