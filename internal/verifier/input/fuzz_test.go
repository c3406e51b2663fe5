package input

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// streamed unpacks a zip file from its start, as from a pipe, until it is lost. It never looks at the directory.
func streamed(file []byte) map[string][]byte {
	le, files := binary.LittleEndian, map[string][]byte{}
	for len(file) >= headerSize && string(file[:4]) == headerMark {
		nameEnd := headerSize + int(le.Uint16(file[26:]))
		start, size := nameEnd+int(le.Uint16(file[28:])), int(le.Uint32(file[18:]))
		described, deflated := le.Uint16(file[6:])&hasDescriptor != 0, le.Uint16(file[8:]) == zip.Deflate
		if start > len(file) {
			break
		}
		name, rest := strings.ReplaceAll(string(file[headerSize:nameEnd]), `\`, "/"), file[start:]
		if described && !deflated {
			// Programs know the end by a descriptor that has the size so far.
			if size = bytes.Index(rest, []byte("PK\x07\x08")); size < 0 || len(rest) < size+16 || int(le.Uint32(rest[size+8:])) != size {
				break
			}
		}
		var data []byte
		if in := bytes.NewReader(rest); deflated && (described || size > 0) {
			var err error
			if data, err = io.ReadAll(flate.NewReader(in)); err != nil {
				break
			}
			size = len(rest) - in.Len()
		} else if size > len(rest) {
			break
		} else {
			data = rest[:size]
		}
		if file = rest[size:]; described {
			file = bytes.TrimPrefix(file, []byte("PK\x07\x08"))
			file = file[min(12, len(file)):]
		}
		if !strings.HasSuffix(name, "/") {
			files[path.Clean("./"+name)] = data
		}
	}
	return files
}

func FuzzZipUnpacksAlikeAsAStream(f *testing.F) {
	f.Add(zipOf(zip.FileHeader{Name: "report"}, zip.FileHeader{Name: `oscal\plan`}, zip.FileHeader{Name: "./a//b.jsonl"}))
	f.Add(withDescriptorMark())
	f.Add(append(zipOf(), "PK\x05\x06"+strings.Repeat("\x00", 18)...)) // behind the entries, a directory of none
	f.Fuzz(func(t *testing.T, file []byte) {
		name := filepath.Join(t.TempDir(), "x.zip")
		OK(t, os.WriteFile(name, file, 0o600))
		c, err := Open(name, nil)
		if err != nil {
			return
		}
		defer c.Close()
		if c.Files == nil || c.CheckRest(t.Context()) != nil {
			return
		}
		for name, data := range streamed(file) {
			if strings.Count(name, "/") < maxParts {
				seen, err := fs.ReadFile(c.Files, name)
				Equal(t, err == nil && bytes.Equal(seen, data), true, fmt.Sprintf("the verifier sees %q as a stream has it (%v)", name, err))
			}
		}
	})
}
