package ledger

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAStoredShortfallKeepsItsForm(t *testing.T) {
	KeepsItsForm[map[string]Shortfall](t, "shortfall-2.json")
}
