package cli

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/record"
)

// filterFlags adds the flags that events and steps share.
func filterFlags(cmd *cobra.Command, filter *record.EventFilter) {
	flags := cmd.Flags()
	flags.Uint64Var(&filter.Run, "run", 0, "only this `RUN`")
	flags.Var(nonEmpty(&filter.Session), "session", "only this `SESSION`")
	flags.Var(nonEmpty(&filter.Source), "source", "only the runs from this `SOURCE`")
	flags.Var(periodFlag(&filter.Period), "period", "only what was recorded in this `PERIOD`, such as 2026-Q2")
	flags.Var(timeFlag(&filter.Since), "since",
		"only what happened at or after this `TIME`: 2026-06-02 in UTC, 2026-06-02T10:00:00+02:00, or 90m or 7d ago")
	flags.Var(timeFlag(&filter.Until), "until", "only what happened before this `TIME`")
	flags.Var(nonEmpty(&filter.User), "user", "only what this `USER` did, or a token of this owner sent")
	flags.Var(checkedFlag{new(string), func(path string) (err error) {
		filter.Path = path
		if path == "" {
			return errors.New("it is empty")
		}
		first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
		if first == "." || first == ".." {
			filter.Path, err = filepath.Abs(path)
		}
		return err
	}}, "path", "only what names this `PATH`, or something in that folder; one that does not start with / or ./ may be anywhere")
}

func timeFlag(t *time.Time) checkedFlag {
	return checkedFlag{new(string), func(text string) (err error) {
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			*t, err = time.Parse(layout, text)
			if err == nil {
				return nil
			}
		}
		if age, err := time.ParseDuration(text); err == nil && age > 0 {
			*t = time.Now().Add(-age)
			return nil
		}
		*t, err = ago(text, time.Now())
		if err != nil {
			return errors.New("write a day such as 2026-06-02, a time such as 2026-06-02T10:00:00Z, or an age such as 90m, 12h or 7d")
		}
		return nil
	}}
}
