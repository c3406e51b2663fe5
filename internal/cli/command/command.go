// Package command holds what both programs share: exit codes, errors, output and
// progress bars. It links no database and no HTTP.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// The exit codes other than 0.
const (
	Failed         = 1
	Usage          = 2
	NotEstablished = 3
)

type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }
func (e exit) Unwrap() error { return e.err }

// Exit makes a command exit with code. err may be nil if all has been said.
func Exit(code int, err error) error { return exit{code, err} }

func hasExitCode(err error) bool {
	_, ok := errors.AsType[exit](err)
	return ok
}

// Run adapts a command's work to cobra. An error is a failure unless it says
// otherwise; cobra's own errors are then known to be about usage.
func Run(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		if err == nil || hasExitCode(err) {
			return err
		}
		return Exit(Failed, err)
	}
}

// Main runs a program, and returns its exit code.
func Main(root *cobra.Command) int {
	root.Version = version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !hasExitCode(err) {
		// Cobra indents its suggestions with a tab, which Report would escape.
		message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ")
		err = exit{Usage, fmt.Errorf("%s\nRun `%s --help` for usage", message, cmd.CommandPath())}
	}
	return Report(root, err)
}

// Report prints an error of [Exit], if there is one, and returns its exit code.
func Report(root *cobra.Command, err error) int {
	e, _ := errors.AsType[exit](err)
	if errors.Is(e.err, context.Canceled) {
		e.err = errors.New("interrupted; what was recorded so far is kept")
	}
	if e.err != nil {
		prefix := root.Name() + ": "
		for line := range strings.SplitSeq(hint.Text(e.err), "\n") {
			fmt.Fprintln(root.ErrOrStderr(), prefix+usertext.Printable(line))
			prefix = "  "
		}
	}
	return e.code
}

// released is the version that `make dist` gives the linker.
var released string

func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Args requires between least and most arguments, and says what they are.
func Args(least, most int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("name %s", what)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q", args[most])
		}
		return nil
	}
}

// JSON prints v on one line, with whatever a terminal would act on or hide escaped.
func JSON(w io.Writer, v any) error {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(usertext.PrintableJSON(text), '\n'))
	return err
}

// Say tells the user something on stderr, which is not the command's result.
func Say(cmd *cobra.Command, text string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), usertext.Printable(hint.Sprintf(text, args...)))
}

// Small is the limit on a trust file, a checkpoint, a proof or a file of keys.
const Small = 16 << 20

// ReadSmall reads the files that a repeated flag names.
func ReadSmall(what string, paths ...string) (files [][]byte, err error) {
	for _, path := range paths {
		text, err := ReadFile(what, path, Small)
		if err != nil {
			return nil, err
		}
		files = append(files, text)
	}
	return files, nil
}

// ReadFile reads a file that the user names, of at most limit bytes.
func ReadFile(what, path string, limit int64) ([]byte, error) {
	text, tooLarge, err := readUpTo(path, limit)
	switch {
	case err != nil:
		return nil, Exit(Usage, fmt.Errorf("the %s cannot be read: %w\nCheck the path", what, err))
	case tooLarge:
		return nil, Exit(Usage, fmt.Errorf("%s is over the limit of %d MiB, so it is no %s; check the path", path, limit>>20, what))
	case len(text) == 0:
		return nil, Exit(Usage, fmt.Errorf("the %s %s is empty; the command that wrote it may have failed, so get it again", what, path))
	}
	return text, nil
}

func readUpTo(path string, limit int64) (text []byte, tooLarge bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	// A pipe states no size, so it is read until it passes the limit.
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, true, nil
	}
	text, err = io.ReadAll(io.LimitReader(f, limit+1))
	return text, int64(len(text)) > limit, err
}
