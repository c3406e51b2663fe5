package cli

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/record"
)

// filterFlags adds the flags that events and steps share.
func filterFlags(cmd *cobra.Command, filter *record.EventFilter) {
	flags := cmd.Flags()
	flags.Uint64Var(&filter.Run, "run", 0, "only this `RUN`")
	flags.Var(nonEmpty(&filter.Session), "session", "only this `SESSION`; the start of its id will do")
	flags.Var(nonEmpty(&filter.Source), "source", "only the runs from this `SOURCE`")
	flags.Var(periodFlag(&filter.Period), "period", "only what was recorded in this `PERIOD`, such as 2026-Q2")
	flags.Var(timeFlag(&filter.Since), "since", "only what happened at or after this `TIME`: "+timeForms)
	flags.Var(timeFlag(&filter.Until), "until", "only what happened before this `TIME`")
	flags.Var(nonEmpty(&filter.User), "user", "only what this `USER` did, or a token of this owner sent")
	flags.Var(nonEmpty(&filter.User), "person", "the same as --user `NAME`")
	flags.Var(nonEmpty(&filter.Client), "client", "only the steps that name this `CLIENT`, such as claude-code")
	flags.Var(nonEmpty(&filter.Host), "host", "only the steps that name this `HOST`")
	flags.Var(pathFlag(&filter.Path), "path", pathUsage)
}

const (
	timeForms = "2026-06-02 in UTC, 2026-06-02T10:00:00+02:00, or 90m or 7d ago"
	pathUsage = "only what names this `PATH`, or something in that folder; one that does not start with / or ./ may be anywhere"
)

func pathFlag(path *string) checkedFlag {
	return checkedFlag{new(string), func(text string) (err error) {
		*path = text
		if text == "" {
			return errors.New("it is empty")
		}
		first, _, _ := strings.Cut(filepath.ToSlash(text), "/")
		if first == "." || first == ".." {
			*path, err = filepath.Abs(text)
		}
		return err
	}}
}

func timeFlag(t *time.Time) checkedFlag {
	return checkedFlag{new(string), func(text string) (err error) {
		*t, err = filter.ParseTime(text, time.Now())
		return err
	}}
}
