package verify_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// Every byte of every file has one of its bits flipped, in turn.
func TestOneFlippedBitFails(t *testing.T) {
	files := honest().export(6, 11, 12)
	opts := trusting()
	Equal(t, run(t, files, opts).Verdict, verify.Verified, "the verdict before")
	Equal(t, len(files), 4, "the number of files")
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, data := maps.Clone(files), bytes.Clone(file.Data)
			files[name] = &fstest.MapFile{Data: data}
			for i := range data {
				data[i] ^= 1 << (i % 8)
				if r := run(t, files, opts); r.Verdict != verify.Failed {
					t.Fatalf("byte %d flipped: %s %s", i, r.Verdict, found(r))
				}
				data[i] = file.Data[i]
			}
		})
	}
}

func FuzzChangedFileFails(f *testing.F) {
	files := honest().whole()
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		f.Add(uint8(i), files[name].Data)
		f.Add(uint8(i), files[names[(i+2)%len(names)]].Data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		name, changed := names[int(which)%len(names)], maps.Clone(files)
		changed[name] = &fstest.MapFile{Data: data}
		r := run(t, changed, trusting())
		Equal(t, r.Verdict == verify.Failed, !bytes.Equal(data, files[name].Data), "failure")
	})
}

func TestFindingsAreBounded(t *testing.T) {
	f := honest()
	var text []byte
	for range 1500 {
		e := *f.events[0]
		e.Seq = uint64(len(text) + 10)
		text = e.AppendLine(text)
	}
	files := f.whole()
	files[events3] = &fstest.MapFile{Data: text}
	r := run(t, files, trusting())
	Equal(t, len(r.Findings), 1000, "the findings listed")
	Equal(t, r.TotalFindings > 1500, true, "all are counted")
}

func TestFindingsDoNotQuoteMuch(t *testing.T) {
	r := run(t, edited(honest().whole(), manifest1, "{", `{"`+strings.Repeat("a", 500_000)+`":1,`), trusting())
	Equal(t, len(r.Findings[0].Detail) < 200, true, "the detail is short")
}

func zipped(t *testing.T, files fstest.MapFS, folder string, change func([]byte) []byte) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for name, file := range files {
		Must(Must(w.CreateHeader(&zip.FileHeader{Name: folder + name})).Write(file.Data))
	}
	OK(t, w.Close())
	path := filepath.Join(t.TempDir(), "evidence")
	OK(t, os.WriteFile(path, change(b.Bytes()), 0o600))
	return path
}

func TestZipFiles(t *testing.T) {
	files := honest().whole()
	for _, folder := range []string{"", "evidence/"} {
		r := Must(verify.Path(t.Context(), zipped(t, files, folder, bytes.Clone), trusting()))
		Equal(t, r.Verdict, verify.Verified, "the verdict")
	}
	for _, old := range []string{"12.5", `"count"`} {
		rotten := zipped(t, files, "", func(b []byte) []byte { return bytes.Replace(b, []byte(old), bytes.Repeat([]byte("1"), len(old)), 1) })
		_, err := verify.Path(t.Context(), rotten, trusting())
		Refused(t, err, "the zip file is damaged there")
	}
	_, err := verify.Path(t.Context(), zipped(t, files, "", func(b []byte) []byte { return b[:len(b)/2] }), trusting())
	Refused(t, err, "whole zip file")

	locked := zipped(t, files, "", func(b []byte) []byte { b[bytes.Index(b, []byte("PK\x01\x02"))+8] |= 1; return b })
	_, err = verify.Path(t.Context(), locked, trusting())
	Refused(t, err, "encrypted")

	// Tools differ in which of two entries with one name they unpack.
	files[strings.Replace(events1, "acme", "acmf", 1)] = &fstest.MapFile{Data: []byte("forged\n")}
	_, err = verify.Path(t.Context(), zipped(t, files, "", func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("acmf"), []byte("acme")) }), trusting())
	Refused(t, err, "duplicate")
}

func TestFilesBesideTheArchive(t *testing.T) {
	files := honest().whole()
	files[".DS_Store"], files["acme/notes.txt"], files[".partial-1/"+events1] = files[events1], files[events1], files[events1]
	r := run(t, files, trusting())
	Equal(t, r.Verdict, verify.Verified, "the verdict")
	Equal(t, strings.Join(r.Unchecked, " "), ".DS_Store .partial-1/ acme/notes.txt", "the unchecked files")

	files["older/"+events1] = files[events1]
	_, err := verify.FS(t.Context(), files, trusting())
	Refused(t, err, "more than one archive")
	_, err = verify.FS(t.Context(), Must(honest().whole().Sub("acme")), trusting())
	Refused(t, err, "one tenant's folder")
}

func TestNoVerdictWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r, err := verify.FS(ctx, honest().whole(), trusting())
	Equal(t, r == nil && errors.Is(err, context.Canceled), true, "a cancelled verification")
}

// What a link leads to can depend on who follows it.
func TestLinksAreNotFollowed(t *testing.T) {
	linked := func(dir, name string) string {
		outside := filepath.Join(t.TempDir(), "outside")
		OK(t, os.Rename(filepath.Join(dir, name), outside))
		OK(t, os.Symlink(outside, filepath.Join(dir, name)))
		return dir
	}
	copied := func(files fs.FS) string {
		dir := t.TempDir()
		OK(t, os.CopyFS(dir, files))
		return dir
	}
	_, err := verify.Path(t.Context(), linked(copied(honest().whole()), events1), trusting())
	Refused(t, err, "not a regular file")

	const sealed = "../conformance/cases/package/folder/"
	opts := verify.Options{Trust: Must(os.ReadFile(sealed + "trust.json"))}
	for _, name := range []string{"runs.csv", "oscal"} {
		r := Must(verify.Path(t.Context(), linked(copied(os.DirFS(sealed+"evidence")), name), opts))
		Equal(t, r.Findings[0].Reason, "package-file-mismatch", "the finding on "+name)
	}
	Equal(t, Must(verify.Path(t.Context(), filepath.Join(linked(copied(os.DirFS(sealed)), "evidence"), "evidence"), opts)).Verdict, verify.Verified, "the verdict where the auditor names a link")
}
