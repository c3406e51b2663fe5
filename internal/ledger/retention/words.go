package retention

import (
	"cmp"

	"github.com/deedlog/deedlog/internal/sys/lifetime"
	"github.com/deedlog/deedlog/record"
)

// A Part is one of the three things that a policy keeps, in words for people.
type Part struct {
	record.Expiry
	Name, Meaning string
	// Kept is as in "13 months", or "for good".
	Kept string
}

// Parts words a policy from the shortest time to the longest. A part that has no time of its own has that of the next.
func Parts(r record.Retention) []Part {
	words := func(times ...string) string {
		kept, _ := lifetime.Parse(cmp.Or(times...)) // the policy has been parsed before
		return kept.Words()
	}
	p := r.Policy
	return []Part{
		{r.Content, "Content", "commands, prompts and outputs in the vault", words(p.Content, p.Details, p.Events)},
		{r.Details, "Details", "names, paths and tools", words(p.Details, p.Events)},
		{r.Events, "Events", "times, actions and hashes", words(p.Events)},
	}
}
