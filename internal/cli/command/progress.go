package command

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// A Bar shows progress on a terminal, once the work has proved to be long.
type Bar struct {
	label    string
	terminal *os.File // nil if stderr is none
	started  time.Time
	bars     *mpb.Progress
	bar      *mpb.Bar
}

// NewBar returns a bar, which must be closed before anything else is printed.
func NewBar(cmd *cobra.Command, label string) *Bar {
	b := &Bar{label: label, started: time.Now()}
	if f, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		b.terminal = f
	}
	return b
}

// Set reports progress.
func (b *Bar) Set(done, total int64) {
	if b.terminal == nil || time.Since(b.started) < 300*time.Millisecond {
		return
	}
	if b.bar == nil {
		b.bars = mpb.New(mpb.WithOutput(b.terminal), mpb.WithWidth(50))
		b.bar = b.bars.AddBar(0, mpb.PrependDecorators(decor.Name(b.label)), mpb.AppendDecorators(decor.Percentage()))
	}
	b.bar.SetTotal(total, false)
	b.bar.SetCurrent(done)
}

// Close removes the bar for good.
func (b *Bar) Close() {
	if b.bar != nil {
		b.bar.Abort(true)
		b.bars.Wait()
	}
	b.bar, b.terminal = nil, nil
}
