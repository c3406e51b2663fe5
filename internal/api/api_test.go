package api

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The files of a spool are these requests.
func TestAnObservationKeepsItsForm(t *testing.T) {
	KeepsItsForm[Observation](t, "observation-1.json")
}
