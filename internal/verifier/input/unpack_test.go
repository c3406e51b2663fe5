package input

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"hash/crc32"
	"io/fs"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// deflated has one entry, whose header and compressed data may be changed.
func deflated(content []byte, change func(*zip.FileHeader, *bytes.Buffer)) []byte {
	var data, b bytes.Buffer
	deflate := Must(flate.NewWriter(&data, flate.BestCompression))
	Must(deflate.Write(content))
	Must(0, deflate.Close())
	h := &zip.FileHeader{Name: "x.jsonl", Method: zip.Deflate, UncompressedSize64: uint64(len(content)), CRC32: crc32.ChecksumIEEE(content)}
	change(h, &data)
	h.CompressedSize64 = uint64(data.Len())
	w := zip.NewWriter(&b)
	Must(Must(w.CreateRaw(h)).Write(data.Bytes()))
	Must(0, w.Close())
	return b.Bytes()
}

func TestAnEntryUnpacksAsStatedWhetherItIsReadOrNot(t *testing.T) {
	large, same := make([]byte, 3<<20), func(*zip.FileHeader, *bytes.Buffer) {}
	for what, c := range map[string]struct {
		file []byte
		want error
	}{
		"whole":              {deflated(large, same), nil},
		"empty with no data": {deflated(nil, func(_ *zip.FileHeader, data *bytes.Buffer) { data.Reset() }), nil},
		"with a CRC of 0":    {deflated(large, func(h *zip.FileHeader, _ *bytes.Buffer) { h.CRC32 = 0 }), errDamaged},
		"longer":             {deflated(large, func(h *zip.FileHeader, _ *bytes.Buffer) { h.UncompressedSize64 = 1 }), errDamaged},
		"shorter":            {deflated(large, func(h *zip.FileHeader, _ *bytes.Buffer) { h.UncompressedSize64++ }), errDamaged},
		"cut":                {deflated(large, func(_ *zip.FileHeader, data *bytes.Buffer) { data.Truncate(data.Len() - 1) }), errDamaged},
		"hiding another":     {deflated(large, func(_ *zip.FileHeader, data *bytes.Buffer) { data.WriteString("hidden") }), errSlack},
		"a few lines":        {deflated(bytes.Repeat([]byte("\n"), freeLines), same), nil},
		"a bomb of lines":    {deflated(bytes.Repeat([]byte("\n"), 20<<20), same), errLines},
	} {
		t.Run(what, func(t *testing.T) {
			_, read := fs.ReadFile(open(t, c.file).Files, "x.jsonl")
			for _, err := range []error{read, open(t, c.file).CheckRest(t.Context())} {
				if c.want == nil {
					OK(t, err)
				} else {
					Refused(t, err, `"x.jsonl": `+c.want.Error())
				}
			}
		})
	}
}
