package unhooked

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/source/codex"
)

// ImportIfTyped imports a rollout of Codex if its new part may have typed a line, or if a shell call since the
// last look has had no result. After a failure or a crash the import is still due, and goes on when the next turn ends.
func (t Transcript) ImportIfTyped(
	ctx context.Context, ledger importer.Target, opts importer.Options, hasShellOpenSince func(time.Time) bool,
) error {
	before := t.loadMark()
	looked := time.Now()
	hasTyped := false
	end, err := t.eachLine(ctx, before.Offset, func(line []byte, start int64) error {
		if start == 0 && !codex.IsHeader(line) {
			return errNoTranscript
		}
		hasTyped = hasTyped || codex.MayType(line)
		return nil
	})
	switch {
	case errors.Is(err, errNoTranscript):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		hasTyped = true // the importer reads on past such a line
	case err != nil:
		return err
	}
	after := mark{Offset: end, Looked: looked, LastKey: before.LastKey}
	if !hasTyped && !hasShellOpenSince(before.Looked) {
		t.saveMark(after)
		return nil
	}
	opts.After = before.LastKey
	sum, err := importer.Import(ctx, ledger, []string{t.Path}, opts)
	if err != nil {
		after = before
	}
	if sum.LastKey != "" {
		after.LastKey = sum.LastKey
	}
	t.saveMark(after)
	if err == nil && len(sum.Failures) > 0 {
		err = errors.New(strings.Join(sum.Failures, "; "))
	}
	return err
}
