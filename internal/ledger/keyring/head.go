package keyring

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// A Head names the newest event of a tenant that this host has acknowledged. It shows the
// loss of events that no checkpoint covers yet.
//
// Its file is overwritten after each commit, and is never synced, so it costs a writer next
// to nothing. A power cut may leave it older or torn. It then shows less, and nothing false.
type Head struct {
	Seq  uint64      `json:"seq"`
	Hash format.Hash `json:"hash"`
}

const headSuffix = ".head"

// line has the same length for every head, and ends with a checksum.
func (h Head) line() string {
	text := fmt.Sprintf("%020d %s", h.Seq, h.Hash)
	return fmt.Sprintf("%s %08x\n", text, crc32.ChecksumIEEE([]byte(text)))
}

// parseHead returns the zero head for a file that is torn.
func parseHead(file []byte) Head {
	var h Head
	var hash string
	if _, err := fmt.Sscanf(string(file), "%d %s", &h.Seq, &hash); err != nil {
		return Head{}
	}
	if h.Hash.UnmarshalText([]byte(hash)) != nil || h.line() != string(file) {
		return Head{}
	}
	return h
}

// Head returns a tenant's head, which has seq 0 if none is known.
func (k Keyring) Head(tenant string) (Head, error) {
	file, err := os.ReadFile(k.path("marks", tenant+headSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return Head{}, nil
	}
	return parseHead(file), err
}

// SetHead moves a tenant's head forward to an event that is durable in the database.
func (k Keyring) SetHead(tenant string, h Head) error {
	known, err := k.Head(tenant)
	if err != nil || known.Seq >= h.Seq {
		return err
	}
	flags := os.O_WRONLY
	isFirst := known.Seq == 0
	if isFirst {
		flags |= os.O_CREATE | os.O_TRUNC
		if err := k.makeMarksFolder(); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(k.path("marks", tenant+headSuffix), flags, 0o600)
	if err != nil {
		return err
	}
	if isFirst {
		durable.Adopt(file)
	}
	_, err = file.WriteString(h.line())
	return errors.Join(err, file.Close())
}
