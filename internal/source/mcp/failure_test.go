package mcp

import (
	"errors"
	"testing"

	"github.com/deedlog/deedlog/internal/sys/remedy"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAClientIsToldTheWayOut(t *testing.T) {
	got := Failure(remedy.Reindex.For(errors.New("a run was changed")))
	want := `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"deedlog did not forward this: a run was changed; run ` + "`deedlog reindex`" + `"}}`
	Equal(t, string(got), want, "the reply")
}
