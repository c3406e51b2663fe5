package turns

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestANameWaitsOnlyForItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, turns := t.Context(), New(2)
		first, second := Must(turns.Take(ctx, "a")), Must(turns.Take(ctx, "a"))
		third := make(chan func(), 1)
		go func() { third <- Must(turns.Take(ctx, "a")) }()
		synctest.Wait()
		Equal(t, [2]int{len(third), turns.Waiting("a")}, [2]int{0, 1}, "the further turns given, and waited for")
		Must(turns.Take(ctx, "b"))()

		ended, end := context.WithCancelCause(ctx)
		end(errors.New("too late"))
		_, err := turns.Take(ended, "a")
		Refused(t, err, "too late")

		first()
		(<-third)()
		second()
		Equal(t, len(turns.queues), 0, "the names that are remembered")
	})
}
