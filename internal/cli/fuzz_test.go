package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
)

// A line that passed and was then refused would take the lines of its commit with it.
func FuzzAppendedLine(f *testing.F) {
	tenant := scratch.Tenants(f)
	fuzzing.JSON(f, []string{
		`{"actor":"ci","actor_kind":"system","action":"deploy","target_kind":"session","target_id":"s","meta":{"n":[1e20,-0.0]},"payload_hash":"` + strings.Repeat("ab", 32) + `"}`,
	}, func(t *testing.T, line []byte) {
		if event, err := parseEvent(usertext.Line{Text: line}, ""); err == nil {
			_, err := tenant(t).Append(t.Context(), event)
			OK(t, err)
		}
	})
}

// An age that is read as a time to come would erase everything.
func FuzzAge(f *testing.F) {
	now := time.Date(2026, 2, 28, 12, 0, 0, 0, time.UTC)
	fuzzing.Text(f, []string{"90d", "7y", "0d", "6m"}, func(t *testing.T, age string) {
		if then, err := filter.Ago(age, now); err == nil {
			Equal(t, then.Before(now), strings.ContainsAny(age, "123456789"), "whether it is past")
		}
	})
}
