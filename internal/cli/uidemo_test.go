//go:build unix

package cli

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

func TestTheDemoConsolePrintsItsURLAndLeavesNothing(t *testing.T) {
	// Under nohup the program would inherit that hangups are ignored, and never end. A caught signal is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for _, end := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		t.Run(end.String(), func(t *testing.T) {
			t.Parallel()
			h := testhost.New(t)
			h.Temp = t.TempDir()
			ui := h.Start(h.Deedlog("ui", "--demo", "--no-open"))
			Equal(t, ui.Line, ui.URL, "the first line")
			Has(t, ui.URL, "http://127.0.0.1:")

			response, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(t.Context(), http.MethodGet, ui.URL+"sessions", nil)))
			OK(t, err)
			defer response.Body.Close()
			Has(t, string(Must(io.ReadAll(response.Body))), "are made up")
			Equal(t, len(Must(os.ReadDir(h.Temp))) > 0, true, "whether the ledger is in the temporary folder")

			ui.StopWith(end)
			for _, folder := range []string{h.Home, h.Temp} {
				OK(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
					Equal(t, path, folder, "what is left")
					return err
				}))
			}
		})
	}
}

func TestTheDemoConsoleTakesNoLedger(t *testing.T) {
	testhost.New(t).Says(2, "takes no --dir", "ui", "--demo", "--dir", "ledger")
}
