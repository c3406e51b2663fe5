package given

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"hash/crc32"
	"io"
	"time"
)

// A bundle is files that are written side by side, and become one zip file. Until then each is kept
// compressed in memory, since a zip file takes one file after another and a browser has no temporary ones.
type bundle struct{ files []*bundled }

type bundled struct {
	header     zip.FileHeader
	compressor *flate.Writer
	compressed bytes.Buffer
}

func (b *bundle) create(name string) io.Writer {
	f := &bundled{header: zip.FileHeader{Name: name, Method: zip.Deflate}}
	f.header.SetModTime(time.Now())                                   // CreateRaw writes only the fields that this sets
	f.compressor, _ = flate.NewWriter(&f.compressed, flate.BestSpeed) // the level is valid
	b.files = append(b.files, f)
	return f
}

func (f *bundled) Write(p []byte) (int, error) {
	f.header.CRC32 = crc32.Update(f.header.CRC32, crc32.IEEETable, p)
	f.header.UncompressedSize64 += uint64(len(p))
	return f.compressor.Write(p)
}

func (b *bundle) writeZip(to io.Writer) error {
	zipped := zip.NewWriter(to)
	for _, f := range b.files {
		if err := f.compressor.Close(); err != nil {
			return err
		}
		f.header.CompressedSize64 = uint64(f.compressed.Len())
		entry, err := zipped.CreateRaw(&f.header)
		if err != nil {
			return err
		}
		if _, err := f.compressed.WriteTo(entry); err != nil {
			return err
		}
	}
	return zipped.Close()
}
