package assess

import (
	"cmp"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/lifetime"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

func judgeRetention(a *Assessment) (Status, string) {
	kept := a.knownKeptAt()
	daysSince := func(t time.Time) int { return max(int(kept.Sub(t).Hours()/24), 0) }
	oldest := daysSince(a.Activity.FirstActionAt)
	newest := daysSince(a.Activity.LastActionAt)
	lost := a.Activity.Withheld + a.Activity.Erased
	const text = "On %s, by the ledger's own dates, the oldest record had been kept for %s and the newest for %s; " +
		"%d are asked for. Records without their details: %s."
	found := fmt.Sprintf(text, kept.UTC().Format(time.DateOnly), days(oldest), days(newest),
		a.Framework.RetentionDays, usertext.Number(lost))
	promised, isShort, words := a.judgePolicy()
	found += " " + words
	switch {
	case oldest < a.Framework.RetentionDays && !promised:
		return Gap, found
	case newest < a.Framework.RetentionDays, lost > 0, isShort:
		return Partial, found
	}
	return Satisfied, found
}

// judgePolicy says whether a signed policy keeps details for as long as the framework asks, or erases them sooner.
// A policy only promises, since another can take its place.
func (a *Assessment) judgePolicy() (promised, isShort bool, words string) {
	policy := a.Activity.Policy
	if policy == nil {
		return false, false, "The events state no retention policy."
	}
	details, err := lifetime.Parse(cmp.Or(policy.Details, policy.Events))
	if err != nil {
		return false, false, "The retention policy cannot be read."
	}
	if !details.IsSet() {
		return true, false, "The signed retention policy keeps details for good."
	}
	if _, most := details.Days(); most < a.Framework.RetentionDays {
		return false, true, fmt.Sprintf("The signed retention policy erases details after %s, which is too soon.", details.Words())
	}
	return true, false, fmt.Sprintf("The signed retention policy keeps details for %s.", details.Words())
}

// knownKeptAt returns the last moment at which the ledger is known to have had the events.
// An auditor's copy does not show that it still has them today.
func (a *Assessment) knownKeptAt() time.Time {
	if sealed := a.Evidence.Report.Package; sealed != nil {
		at, _ := format.ParseTimestamp(sealed.At)
		return at
	}
	if a.ByOperator {
		return a.At
	}
	at, _ := format.ParseTimestamp(a.Evidence.Range.LastAt)
	return at
}
