package store

import (
	"context"
	"errors"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestALookupEndsWithItsContext(t *testing.T) {
	s, _ := newStore(t)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err := s.Head(cancelled, "acme")
	Equal(t, errors.Is(err, context.Canceled), true, "the lookup was cancelled")
}
