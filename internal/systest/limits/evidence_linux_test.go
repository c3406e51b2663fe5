package limits

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/verify"
)

const (
	verifyFolder = "deedlog-verify evidence --trust trust.json"
	segment      = "acme/seg-000000000001-000000000008"
)

var keys = sync.OnceValue(forge.NewKeys)

// forged writes evidence in which the first old of one part is replaced, and all that follows is signed.
func (h host) forged(kind verify.Evidence, part, old, with string) {
	_, files := keys().Build(forge.Recipe{Kind: kind, Edit: func(name string, text []byte) []byte {
		if name != part {
			return text
		}
		Equal(h.T, bytes.Contains(text, []byte(old)), true, part+" has "+old)
		return bytes.Replace(text, []byte(old), []byte(with), 1)
	}})
	OK(h.T, os.RemoveAll(h.Path("evidence")))
	for name, data := range files {
		h.file(name, bytes.NewReader(data))
	}
}

func newAuditor(t *testing.T) host {
	h := newHost(t)
	h.forged(verify.Archive, "", "", "")
	return h
}

func TestWhatTheAuditorBrings(t *testing.T) {
	h := newAuditor(t)
	for _, flag := range []string{"--trust", "--checkpoint", "--proof"} {
		h.stopsAt(16*MiB, "", " ", 2, "limit of 16 MiB", verifyFolder+" "+flag+" /dev/stdin")
	}
	trust := string(Must(os.ReadFile(h.Path("trust.json"))))
	h.with(text(trust, times(16*MiB-len(trust), " "))).holding(16*MiB).says(0, "VERIFIED", verifyFolder+" --trust /dev/stdin")
	h.with(text(trust, times(16*MiB-len(trust)+1, " "))).says(2, "limit of 16 MiB", verifyFolder+" --trust /dev/stdin")
	h.with(text(`{"witnesses":[`, times(32, "{},"), "{}],", trust[1:])).says(2, "limit of 32", verifyFolder+" --trust /dev/stdin")

	for _, size := range []int64{512*MiB + 1, 64 * GiB} {
		h.sparse("disclosure", size)
		h.says(2, "limit of 512 MiB", "deedlog-verify match disclosure evidence --trust trust.json")
	}
	h.with(text(`{"format":"deedlog.disclosure.v1","steps":[`, times(5_000_000, "{},"), "{}]}")).says(2, "entry 1 of its steps", "deedlog-verify match /dev/stdin evidence --trust trust.json")
}

func TestADisclosureThatNeverEnds(t *testing.T) {
	newAuditor(t).holding(512*MiB).stopsAt(512*MiB, "", " ", 2, "limit of 512 MiB", "deedlog-verify match /dev/stdin evidence --trust trust.json")
}

func TestACapsuleOrAProof(t *testing.T) {
	h := newAuditor(t)
	const line = "deedlog-verify /dev/stdin --trust trust.json"
	for _, start := range []string{`{"envelope":"`, `{"envelope":{},"steps":[{"step":"`, `{"log":"`, `{"hashes":["`, `{"hashes":[]}`} {
		want := map[bool]string{false: "limit of 1 MiB", true: "bad-proof"}[strings.HasSuffix(start, "}")]
		h.stopsAt(MiB, start, " ", 1, want, line)
	}
	h.holding(384*MiB).stopsAt(256*MiB, `{"format":"deedlog.capsule.v1","steps":["`, "a", 1, "limit of 256 MiB", line)
}

func TestACapsuleThatIsReadForItsCheckpoint(t *testing.T) {
	h := newLedger(t)
	h.sparse("capsule", GiB+1)
	h.says(2, "limit of 1024 MiB", "deedlog prove --from capsule --to 2")
}

func TestTheFilesOfAFolder(t *testing.T) {
	h := newAuditor(t)
	for _, size := range []int64{MiB + 1, 64 * GiB} {
		h.sparse("evidence/"+segment+".manifest.json", size)
		h.says(1, "it is over the limit of 1 MiB", verifyFolder)
	}
	for _, size := range []int64{MiB + 1, 384 * MiB} {
		h.sparse("evidence/"+segment+".jsonl", size)
		h.says(1, "the line is over the limit of 1 MiB", verifyFolder)
	}
	h.file("evidence/"+segment+".jsonl", times(5_000_000, "\n"))
	h.says(1, "too short to be an event", verifyFolder)
	h.file("evidence/x\xff/a", text())
	h.says(2, `the folder "x\xff" has a name that is not UTF-8`, verifyFolder)
}

func TestWhatIsSigned(t *testing.T) {
	h := newHost(t)
	file := func(name string, size int) string {
		return fmt.Sprintf(`{"name":%q,"sha256":"%s","size":%d},`, name, format.Hash{}, size)
	}
	for _, c := range []struct {
		kind                  verify.Evidence
		part, old, with, want string
	}{
		{verify.Archive, "meta 14", `"seqs":[`, `"seqs":[` + strings.Repeat("[1,1],", 1000), "it lists more than 1,000 ranges"},
		{verify.Archive, "meta 8", `"signatures":[`, `"signatures":[` + strings.Repeat("{},", 100), "more than 100"},
		{verify.Package, "package", `"files":[`, `"files":[` + strings.Repeat(file("a", 1), 62), "limit of 64"},
		{verify.Package, "package", `"files":[`, `"files":[` + file("oscal/a", 16*MiB+1), "limit of 16 MiB"},
	} {
		h.forged(c.kind, c.part, c.old, c.with)
		h.says(1, c.want, verifyFolder)
	}
	h.forged(verify.Package, "", "", "")
	h.sparse("evidence/report.html", 64*GiB)
	h.says(1, "package-file-mismatch", verifyFolder)
	h.sparse("evidence/deedlog-package.json", 64*GiB)
	h.says(1, "limit of 1 MiB", verifyFolder)
}

// An entry is so many MiB of one byte. It states its true size, unless stated is set.
type entry struct {
	name   string
	b      byte
	mib    int
	stated uint64
}

// zipped returns the honest archive with entries in the place of its own, or beside them.
func zipped(entries ...entry) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, e := range entries {
		var block bytes.Buffer
		var crc uint32
		if e.mib > 0 {
			data, packer := bytes.Repeat([]byte{e.b}, MiB), Must(flate.NewWriter(&block, flate.DefaultCompression))
			Must(packer.Write(data))
			Must(0, packer.Flush())
			for range e.mib {
				crc = crc32.Update(crc, crc32.IEEETable, data)
			}
		}
		packed := append(bytes.Repeat(block.Bytes(), e.mib), 3, 0) // an empty last block
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, CRC32: crc, CompressedSize64: uint64(len(packed)), UncompressedSize64: uint64(e.mib) * MiB}
		if header.Flags = 8; e.stated != 0 { // its sizes follow it, and so may be long
			header.UncompressedSize64 = e.stated
		}
		Must(Must(w.CreateRaw(header)).Write(packed))
	}
	keys().Build(forge.Recipe{Files: func(files map[string][]byte) {
		for name, data := range files {
			if !slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
				Must(Must(w.Create(name)).Write(data))
			}
		}
	}})
	Must(0, w.Close())
	return b.Bytes()
}

// overlapping lists the first entry of a zip file a thousand times more.
func overlapping(file []byte) []byte {
	le, end := binary.LittleEndian, bytes.Clone(file[len(file)-22:])
	start := int(le.Uint32(end[16:]))
	more := bytes.Repeat(file[start:start+46+int(le.Uint16(file[start+28:]))], 1000)
	le.PutUint16(end[8:], le.Uint16(end[8:])+1000)
	le.PutUint16(end[10:], le.Uint16(end[10:])+1000)
	le.PutUint32(end[12:], le.Uint32(end[12:])+uint32(len(more)))
	return slices.Concat(file[:start], more, file[start:len(file)-22], end)
}

func numbered(n int, e entry) (entries []entry) {
	for i := range n {
		entries = append(entries, entry{fmt.Sprint(i, e.name), e.b, e.mib, e.stated})
	}
	return entries
}

func TestZipBombs(t *testing.T) {
	h := newAuditor(t)
	const growth = "more than 64 MiB and 100 times its size"
	for _, c := range []struct {
		what string
		file []byte
		code int
		want string
	}{
		{"one endless line", zipped(entry{segment + ".jsonl", 'a', 3000, 0}), 2, growth},
		{"a large entry that is never read", zipped(entry{".hidden/a", 'a', 3000, 0}), 2, growth},
		{"many that are each small", zipped(numbered(100, entry{"", 'a', 1, 0})...), 2, growth},
		{"just past the limit", zipped(entry{"a", 'a', 73, 0}), 2, growth},
		{"just within it", zipped(entry{"a", 'a', 70, 0}), 0, ""},
		{"sizes whose sum overflows", zipped(numbered(4, entry{"", 'a', 1, 1 << 62})...), 2, growth},
		{"more than it states", zipped(entry{"a", 'a', 3000, 10}), 2, "damaged"},
		{"less than it states", zipped(entry{"a", 'a', 1, 60 * MiB}), 2, "damaged"},
		{"a long line", zipped(entry{segment + ".jsonl", 'a', 60, 0}), 1, "limit of 1 MiB"},
		{"a long manifest", zipped(entry{segment + ".manifest.json", ' ', 60, 0}), 1, "limit of 1 MiB"},
		{"line feeds", zipped(entry{segment + ".jsonl", '\n', 60, 0}), 2, "more lines than events could have"},
		{"overlapping entries", overlapping(zipped(entry{"a", 'a', 60, 0})), 2, "another program might unpack other files"},
		{"many entries", zipped(numbered(20_000, entry{})...), 0, ""},
		{"deep names", zipped(numbered(100, entry{name: strings.Repeat("/a", 32_000)})...), 0, ""},
	} {
		t.Log(c.what)
		h.file("bomb.zip", bytes.NewReader(c.file))
		h.says(c.code, c.want, "deedlog-verify bomb.zip --trust trust.json")
		for _, command := range []string{"events", "report out.html"} {
			if c.code == 2 || command == "events" {
				h.says(c.code, c.want, "deedlog "+command+" --evidence bomb.zip --trust trust.json")
			}
		}
	}
}

func TestNoContentMakesOurOwnZipFileABomb(t *testing.T) {
	h := newLedger(t).holding(128 * MiB)
	h.with(times(2000, event+`,"meta":{"a":"`+strings.Repeat("a", 65_000)+"\"}}\n")).says(0, `"seq":2000`, "deedlog append")
	h.says(0, "Exported", "deedlog export evidence.zip")
	h.says(0, "VERIFIED", "deedlog-verify evidence.zip --trust trust.json")
	unpacked := Must(zip.OpenReader(h.Path("evidence.zip")))
	defer unpacked.Close()
	Equal(t, Must(io.Copy(io.Discard, Must(unpacked.File[0].Open()))) > 120*MiB, true, "another reader unpacks it, and it is large")
}
