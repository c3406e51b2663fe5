package manage

import (
	"slices"
	"strconv"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

type holdsScreen struct {
	screen
	InForce, Released []record.Hold
	// Placed has just been placed, and Releasing waits to be confirmed. Either may be nil.
	Placed, Releasing *record.Hold
	Warnings          []string
}

// releasedShown is how many of the released holds are listed. The access log has all.
const releasedShown = 25

func showHolds(v visit) error { return renderHolds(v, new(holdsScreen)) }

func renderHolds(v visit, h *holdsScreen) error {
	holds, err := erase.Holds(v.Context(), v.tenant)
	if err != nil {
		return err
	}
	for _, hold := range slices.Backward(holds) {
		switch {
		case hold.LiftedBy == 0:
			h.InForce = append(h.InForce, hold)
		case len(h.Released) < releasedShown:
			h.Released = append(h.Released, hold)
		}
	}
	h.Placed = holdNamed(h.InForce, v.Value("placed"))
	h.Releasing = holdNamed(h.InForce, v.Value("release"))
	if h.Placed != nil {
		h.Warnings = warningsOfHold(v, h.Placed.Scope)
	}
	return v.administration("holds", "Holds", h)
}

// warningsOfHold says where a hold may cover less than was meant. The hold stands even if the account cannot be read.
func warningsOfHold(v visit, scope record.Scope) []string {
	_, warnings, _ := wholeSession(v.Context(), v.tenant, scope.Session)
	if scope.Person == "" {
		return warnings
	}
	var ofPerson account.Activity
	ofPerson.Person = scope.Person
	for range index.Of(v.tenant).LatestSessions(v.Context(), ofPerson, account.End) {
		return warnings
	}
	return append(warnings, "No session is of a person with this name so far. If the name is misspelled, the hold keeps nothing.")
}

func holdNamed(holds []record.Hold, id string) *record.Hold {
	i := slices.IndexFunc(holds, func(h record.Hold) bool { return strconv.FormatUint(h.ID, 10) == id })
	if i < 0 {
		return nil
	}
	return &holds[i]
}

func placeHold(v visit) error {
	id, err := placeHoldOfForm(v)
	if err != nil {
		return refuseHold(v, err)
	}
	return v.Redirect(page.Link("holds", "placed", id))
}

func placeHoldOfForm(v visit) (id uint64, err error) {
	scope, err := v.scope()
	if err != nil {
		return 0, err
	}
	isEmpty, isOfAll := scope == record.Scope{}, v.Value("everything") != ""
	if isEmpty != isOfAll {
		return 0, errkind.Invalid.Errorf("either name a person, a session or a run, or choose to hold everything")
	}
	scope.Session, _, err = wholeSession(v.Context(), v.tenant, scope.Session)
	if err != nil {
		return 0, err
	}
	return erase.PlaceHold(v.Context(), v.tenant, scope, v.Value("note"))
}

func releaseHold(v visit) error {
	id, err := v.seq("hold")
	if err == nil {
		_, err = erase.LiftHold(v.Context(), v.tenant, id, v.Value("why"))
	}
	if err != nil {
		return refuseHold(v, err)
	}
	return v.Redirect("holds")
}

func refuseHold(v visit, err error) error {
	h := new(holdsScreen)
	if err := h.refuse(err); err != nil {
		return err
	}
	return renderHolds(v, h)
}
