// Package unhooked records what a client tells no hook, from its transcript when a turn has ended:
// the lines that Codex has typed into an open shell, the decisions on Claude Code's calls, and much of a
// turn of Copilot CLI or Gemini CLI.
package unhooked

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/source"
)

// A Transcript is the file of a session or a subagent whose turn has ended.
type Transcript struct {
	Path string
	// Marks is the folder that remembers how far each transcript has been read for each Ledger.
	Marks, Ledger string
}

// A mark outlives its session, which may be resumed. It has no text and no file name.
type mark struct {
	// Offset is how much had been read at the time Looked.
	Offset int64     `json:"offset"`
	Looked time.Time `json:"looked"`
	// LastKey is that of the last step that was recorded.
	LastKey string `json:"last_key"`
}

// maxMarkAge is how long a mark is kept after its last use.
const maxMarkAge = 30 * 24 * time.Hour

var errNoTranscript = errors.New("there is no transcript")

// eachLine visits the lines from an offset on, and returns where the whole ones among them end.
// After a line that is past the limit, it returns the file's size and [bufio.ErrTooLong].
func (t Transcript) eachLine(ctx context.Context, offset int64, visit func(line []byte, start int64) error) (end int64, err error) {
	info, err := os.Stat(t.Path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, errNoTranscript
	}
	if info.Size() < offset {
		offset = 0 // it has been rewritten
	}
	f, err := os.Open(t.Path)
	if err != nil {
		return offset, err
	}
	defer f.Close()
	lines := bufio.NewScanner(io.NewSectionReader(f, offset, info.Size()-offset))
	lines.Buffer(make([]byte, 64<<10), source.MaxLine)
	end = offset
	for lines.Scan() && ctx.Err() == nil {
		line := lines.Bytes()
		if err := visit(line, end); err != nil {
			return end, err
		}
		if next := end + int64(len(line)+len("\n")); next <= info.Size() {
			end = next
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return info.Size(), lines.Err()
	}
	return end, errors.Join(lines.Err(), ctx.Err())
}

func (t Transcript) markPath() string {
	return filepath.Join(t.Marks, fmt.Sprintf("%.16x", sha256.Sum256([]byte(t.Ledger+"\x00"+t.Path))))
}

// loadMark starts from the top if the mark is missing or damaged.
func (t Transcript) loadMark() (m mark) {
	data, err := os.ReadFile(t.markPath())
	if err != nil {
		t.sweep()
		return mark{}
	}
	if json.Unmarshal(data, &m) != nil || m.Offset < 0 {
		return mark{}
	}
	return m
}

// saveMark may fail, since a mark only saves work.
func (t Transcript) saveMark(m mark) {
	data, err := json.Marshal(m)
	if err == nil && os.MkdirAll(t.Marks, 0o700) == nil {
		_ = os.WriteFile(t.markPath(), data, 0o600)
	}
}

func (t Transcript) sweep() {
	marks, _ := os.ReadDir(t.Marks)
	for _, m := range marks {
		if info, err := m.Info(); err == nil && time.Since(info.ModTime()) > maxMarkAge {
			_ = os.Remove(filepath.Join(t.Marks, m.Name()))
		}
	}
}
