package command

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	barDelay   = 300 * time.Millisecond // shorter work shows no bar
	barRefresh = 150 * time.Millisecond
	barColumns = 50 // the label and the percentage included
)

// A Bar shows progress on a terminal, once the work has proved to be long.
type Bar struct {
	label   string
	columns int

	mu       sync.Mutex
	terminal io.Writer // nil if stderr is no terminal, or the bar is closed
	nextDraw time.Time
	drawn    bool
}

// NewBar returns a bar, which must be closed before anything else is printed.
func NewBar(cmd *cobra.Command, label string) *Bar {
	b := &Bar{label: label, columns: barColumns, nextDraw: time.Now().Add(barDelay)}
	f, ok := cmd.ErrOrStderr().(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return b
	}
	b.terminal = f
	width, _, err := term.GetSize(int(f.Fd()))
	if err == nil && width > 0 {
		b.columns = min(b.columns, width-1) // a line that wraps cannot be drawn over
	}
	return b
}

// Set reports progress.
func (b *Bar) Set(done, total int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.terminal == nil || time.Now().Before(b.nextDraw) {
		return
	}
	fmt.Fprint(b.terminal, "\r"+b.line(done, total))
	b.drawn = true
	b.nextDraw = time.Now().Add(barRefresh)
}

// line is as "Verifying [=======>-------]  52 %", and always has the bar's columns.
func (b *Bar) line(done, total int64) string {
	var share float64
	if total > 0 {
		share = float64(min(max(done, 0), total)) / float64(total)
	}
	width := max(b.columns-len(b.label)-len(" [] 100 %"), 0)
	filled := int(share * float64(width))
	track := strings.Repeat("=", filled) + ">" + strings.Repeat("-", width)
	line := fmt.Sprintf("%s [%s] %3d %%", b.label, track[:width], int(100*share))
	return line[:b.columns]
}

// Close removes the bar for good.
func (b *Bar) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn {
		fmt.Fprint(b.terminal, "\r"+strings.Repeat(" ", b.columns)+"\r")
	}
	b.terminal = nil
	b.drawn = false
}
