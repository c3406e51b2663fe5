package input

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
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

// withDescriptorMark stores an entry that seems to end within its data.
func withDescriptorMark() []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	Must(Must(w.CreateHeader(&zip.FileHeader{Name: "x"})).Write([]byte("PK\x07\x08hidden")))
	Must(0, w.Close())
	return b.Bytes()
}

func open(t *testing.T, file []byte) *Container {
	path := filepath.Join(t.TempDir(), "x.zip")
	OK(t, os.WriteFile(path, file, 0o600))
	c := Must(Open(path, nil))
	t.Cleanup(c.Close)
	return c
}

func TestAZipWithTheLongerEnd(t *testing.T) {
	headers := make([]zip.FileHeader, 70_000)
	for i := range headers {
		headers[i].Name = fmt.Sprint(i)
	}
	OK(t, check(zipOf(headers...)))
}

func TestBackslashesPartNames(t *testing.T) {
	Equal(t, fmt.Sprint(Must(fs.Glob(open(t, zipOf(zip.FileHeader{Name: `oscal\plan`})).Files, "*/*"))), "[oscal/plan]", "the files")
}

func check(file []byte) error {
	zipped, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	return checkZip(bytes.NewReader(file), int64(len(file)), zipped)
}

func TestAZipThatProgramsUnpackDifferently(t *testing.T) {
	named := func(name string) []byte {
		return append([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1, 0, 0, 0, 0}, name...)
	}
	good := zipOf(zip.FileHeader{Name: "report", Extra: named("report")}, zip.FileHeader{Name: `oscal\plan`})
	OK(t, check(good))
	// long has its local sizes in a Zip64 field.
	long := func(size, packed uint64) []byte {
		b := zipOf(zip.FileHeader{Name: "x", Extra: binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{1, 0, 16, 0}, size), packed)})
		return slices.Concat(b[:18], bytes.Repeat([]byte{0xff}, 8), b[26:])
	}
	OK(t, check(long(4, 4)))
	directory, end := bytes.Index(good, []byte(directoryMark)), bytes.Index(good, []byte("PK\x05\x06"))
	for what, file := range map[string][]byte{
		"a second name":            zipOf(zip.FileHeader{Name: "._x", Extra: named("report")}),
		"one in the local header":  bytes.Replace(good, named("report"), named("forged"), 1),
		"another local name":       bytes.Replace(good, []byte("last"), []byte("lost"), 1),
		"a folder with data":       bytes.ReplaceAll(good, []byte(`oscal\plan`), []byte("oscalplan/")),
		"a shorter local size":     slices.Concat(good[:18], []byte{1}, good[19:]),
		"a shorter unpacked size":  slices.Concat(good[:22], []byte{0}, good[23:]),
		"one in both headers":      slices.Concat(good[:22], []byte{0}, good[23:directory+24], []byte{0}, good[directory+25:]),
		"one in a Zip64 field":     long(0, 4),
		"a shorter Zip64 size":     long(4, 0),
		"a second directory":       slices.Concat(good[:end], good[directory:end+16], binary.LittleEndian.AppendUint32(nil, uint32(end)), good[end+20:]),
		"an entry within an entry": withDescriptorMark(),
		"another zip before it":    slices.Concat(zipOf(zip.FileHeader{Name: "report"}), good),
	} {
		Equal(t, check(file), errAmbiguous, what)
	}
}

func TestNamesOnWhichProgramsDiffer(t *testing.T) {
	named := func(names ...string) (headers []zip.FileHeader) {
		for _, name := range names {
			headers = append(headers, zip.FileHeader{Name: name})
		}
		return headers
	}
	OK(t, check(zipOf(named("a", "a.b/c", "/b//./c", "ab")...)))
	for what, headers := range map[string][]zip.FileHeader{
		"one that is cut":        named("report\x00/._x"),
		"one that leads out":     named("../._x"),
		"one in Latin-1":         named(".hidden/Pr\xfcfung"),
		"none":                   named(""),
		"a last part of a dot":   named("a/."),
		"two spellings":          named(".hidden/a", `.hidden\.\a`),
		"a file and a folder":    named("a", "a.b", "a/b/c"),
		"a file marked a folder": {{Name: "a", ExternalAttrs: dosFolderBit}},
	} {
		Equal(t, errors.Is(check(zipOf(headers...)), errNames), true, "the refusal of "+what)
	}
}

func TestALinkIsOneFromAnyHostSystem(t *testing.T) {
	const vms, link = 2 << 8, 0o120777 << 16
	files := open(t, zipOf(zip.FileHeader{Name: "a", CreatorVersion: vms, ExternalAttrs: link})).Files
	Equal(t, Must(fs.Stat(files, "a")).Mode().IsRegular(), false, "whether it is a regular file")
}

func FuzzZip(f *testing.F) {
	f.Add(zipOf(zip.FileHeader{Name: "report"}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if check(file) == nil && bytes.Contains(file, []byte(directoryMark)) && !bytes.HasPrefix(file, []byte(headerMark)) {
			Equal(t, len(Must(zip.NewReader(bytes.NewReader(file), int64(len(file)))).File), 0, "the entries of a file that starts with something else")
		}
	})
}
