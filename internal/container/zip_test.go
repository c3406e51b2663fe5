package container

import (
	"archive/zip"
	"bytes"
	"hash/crc32"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// zipOf stores the entries with their sizes ahead of them, and one more with its sizes behind it.
func zipOf(headers ...zip.FileHeader) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, h := range headers {
		h.CompressedSize64, h.UncompressedSize64, h.CRC32 = 4, 4, crc32.ChecksumIEEE([]byte("data"))
		Must(Must(w.CreateRaw(&h)).Write([]byte("data")))
	}
	Must(Must(w.Create("last")).Write([]byte("more")))
	Must(0, w.Close())
	return b.Bytes()
}

func check(file []byte) error {
	zipped, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	return checkZip(bytes.NewReader(file), zipped)
}

func TestAZipThatProgramsUnpackDifferently(t *testing.T) {
	named := func(name string) []byte {
		return append([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1, 0, 0, 0, 0}, name...)
	}
	good := zipOf(zip.FileHeader{Name: "report", Extra: named("report")}, zip.FileHeader{Name: `oscal\plan`})
	OK(t, check(good))
	for what, file := range map[string][]byte{
		"a second name":           zipOf(zip.FileHeader{Name: "._x", Extra: named("report")}),
		"one in the local header": bytes.Replace(good, named("report"), named("forged"), 1),
		"another local name":      bytes.Replace(good, []byte("last"), []byte("lost"), 1),
		"a name that is cut":      zipOf(zip.FileHeader{Name: "report\x00/._x"}),
		"a name that leads out":   zipOf(zip.FileHeader{Name: "../._x"}),
		"a folder with data":      bytes.ReplaceAll(good, []byte(`oscal\plan`), []byte("oscalplan/")),
		"a shorter local size":    slices.Concat(good[:18], []byte{1}, good[19:]),
		"another zip before it":   slices.Concat(zipOf(zip.FileHeader{Name: "report"}), good),
	} {
		Equal(t, check(file), errAmbiguous, what)
	}
}

func FuzzZip(f *testing.F) {
	f.Add(zipOf(zip.FileHeader{Name: "report"}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if check(file) == nil && bytes.Contains(file, []byte(directoryMark)) && !bytes.HasPrefix(file, []byte(headerMark)) {
			Equal(t, len(Must(zip.NewReader(bytes.NewReader(file), int64(len(file)))).File), 0, "the entries of a file that starts with something else")
		}
	})
}
