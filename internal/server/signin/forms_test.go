package signin

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestWhatIsKeptOfThoseWhoSignInKeepsItsForm(t *testing.T) {
	KeepsItsForm[person](t, "person-1.json")
	KeepsItsForm[session](t, "session-1.json")
}
