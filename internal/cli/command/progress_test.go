package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestABarIsDrawnLateAndRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		bar := NewBar(new(cobra.Command), "Work")
		bar.terminal, bar.columns = &screen, 23

		time.Sleep(299 * time.Millisecond)
		bar.Set(1, 4)
		Equal(t, screen.String(), "", "the screen before 300 ms")

		time.Sleep(time.Millisecond)
		bar.Set(2, 4)
		bar.Set(3, 4)
		Equal(t, screen.String(), "\rWork [=====>----]  50 %", "the screen after two reports at once")

		screen.Reset()
		bar.Close()
		time.Sleep(time.Second)
		bar.Set(4, 4)
		bar.Close()
		Equal(t, screen.String(), "\r"+strings.Repeat(" ", 23)+"\r", "what a closed bar writes")
	})
}

func TestABarIsNotDrawnInAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := Must(os.Create(filepath.Join(t.TempDir(), "stderr")))
		defer file.Close()
		cmd := new(cobra.Command)
		cmd.SetErr(file)
		bar := NewBar(cmd, "Work")
		time.Sleep(time.Second)
		bar.Set(1, 2)
		bar.Close()
		Equal(t, string(Must(os.ReadFile(file.Name()))), "", "the file")
	})
}

func TestABarKeepsToItsColumns(t *testing.T) {
	for _, c := range []struct {
		columns     int
		done, total int64
		want        string
	}{
		{17, 0, 0, "Work [>---]   0 %"},
		{17, -1, 4, "Work [>---]   0 %"},
		{17, 4, 4, "Work [====] 100 %"},
		{17, 9, 4, "Work [====] 100 %"},
		{6, 1, 2, "Work ["},
	} {
		bar := Bar{label: "Work", columns: c.columns}
		Equal(t, bar.line(c.done, c.total), c.want, "the line")
	}
}
