// Package typed records the lines that Codex types into an open shell. Codex runs no hook for
// those, so the hook at the end of a turn imports the rollout if the turn may have typed one.
package typed

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/codex"
)

// A Rollout is the file of a thread whose turn has ended.
type Rollout struct {
	Path string
	// Marks is the folder that remembers how far each rollout has been read for each Ledger.
	Marks, Ledger string
	// HasShellOpenSince reports whether a shell call since that time has had no result.
	HasShellOpenSince func(time.Time) bool
}

// A mark outlives its session, which may be resumed. It has no text and no file name.
type mark struct {
	// Offset is how much had been searched for typed lines at the time Looked.
	Offset int64     `json:"offset"`
	Looked time.Time `json:"looked"`
	// LastKey is where the next import goes on.
	LastKey string `json:"last_key"`
}

// maxMarkAge is how long a mark is kept after its last use.
const maxMarkAge = 30 * 24 * time.Hour

// ImportIfDue imports the rollout if its new part may have typed a line.
// After a failure or a crash the import is still due, and goes on at the end of the next turn.
func (r Rollout) ImportIfDue(ctx context.Context, ledger importer.Target, opts importer.Options) error {
	before := r.loadMark()
	looked := time.Now()
	hasTyped, end, err := search(ctx, r.Path, before.Offset)
	if errors.Is(err, errNoRollout) {
		return nil
	}
	if err != nil {
		return err
	}
	after := mark{Offset: end, Looked: looked, LastKey: before.LastKey}
	if !hasTyped && !r.HasShellOpenSince(before.Looked) {
		r.saveMark(after)
		return nil
	}
	opts.After = before.LastKey
	sum, err := importer.Import(ctx, ledger, []string{r.Path}, opts)
	if err != nil {
		after = before
	}
	if sum.LastKey != "" {
		after.LastKey = sum.LastKey
	}
	r.saveMark(after)
	if err == nil && len(sum.Failures) > 0 {
		err = errors.New(strings.Join(sum.Failures, "; "))
	}
	return err
}

var errNoRollout = errors.New("there is no rollout")

// search reads the whole lines from an offset on, and returns where they end.
func search(ctx context.Context, path string, offset int64) (hasTyped bool, end int64, err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false, 0, errNoRollout
	}
	if info.Size() < offset {
		offset = 0 // it has been rewritten
	}
	f, err := os.Open(path)
	if err != nil {
		return false, 0, err
	}
	defer f.Close()
	lines := bufio.NewScanner(io.NewSectionReader(f, offset, info.Size()-offset))
	lines.Buffer(make([]byte, 64<<10), source.MaxLine)
	end = offset
	for lines.Scan() && ctx.Err() == nil {
		line := lines.Bytes()
		if end == 0 && !codex.IsHeader(line) {
			return false, 0, errNoRollout
		}
		hasTyped = hasTyped || codex.MayType(line)
		if next := end + int64(len(line)+len("\n")); next <= info.Size() {
			end = next
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return true, info.Size(), nil // the importer reads on past such a line
	}
	return hasTyped, end, errors.Join(lines.Err(), ctx.Err())
}

func (r Rollout) markPath() string {
	return filepath.Join(r.Marks, fmt.Sprintf("%.16x", sha256.Sum256([]byte(r.Ledger+"\x00"+r.Path))))
}

// loadMark starts from the top if the mark is missing or damaged.
func (r Rollout) loadMark() (m mark) {
	data, err := os.ReadFile(r.markPath())
	if err != nil {
		r.sweep()
		return mark{}
	}
	if json.Unmarshal(data, &m) != nil || m.Offset < 0 {
		return mark{}
	}
	return m
}

// saveMark may fail, since a mark only saves work.
func (r Rollout) saveMark(m mark) {
	data, err := json.Marshal(m)
	if err == nil && os.MkdirAll(r.Marks, 0o700) == nil {
		_ = os.WriteFile(r.markPath(), data, 0o600)
	}
}

func (r Rollout) sweep() {
	marks, _ := os.ReadDir(r.Marks)
	for _, m := range marks {
		if info, err := m.Info(); err == nil && time.Since(info.ModTime()) > maxMarkAge {
			_ = os.Remove(filepath.Join(r.Marks, m.Name()))
		}
	}
}
