package manage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// This file words what the standing of a ledger and that of evidence have in common.

// The levels of a [page.Status].
const good, warn, bad = "good", "warn", "bad"

func number(n uint64) string { return usertext.Number(n) }

// withLinks leads from the last status to the Evidence screen, if the viewer may follow.
func withLinks(v *page.Visit, standing []page.Status, action string) []page.Status {
	standing = slices.Clone(standing)
	if v.Viewer.Role >= page.Reviewer {
		last := &standing[len(standing)-1]
		last.Link, last.Action = "evidence", action
	}
	return standing
}

func witnessedStatus(upTo uint64, at time.Time, witnesses []string) page.Status {
	const text = "The events up to %s were cosigned by %s. Nobody can rewrite them unnoticed, " +
		"even with the ledger's keys, as long as the witnesses are independent."
	return page.Status{
		Level:    good,
		Headline: "Protected from its operator up to " + page.Minute(at),
		Detail:   fmt.Sprintf(text, number(upTo), strings.Join(witnesses, ", ")),
	}
}

func timedStatus(upTo uint64, at time.Time, authority string) page.Status {
	const text = "The events up to %s existed by %s, on the word of %s, so they cannot be backdated. " +
		"It takes witnesses, or a checkpoint that an auditor keeps, to show that there is no second history."
	by := at.Add(time.Second - 1).UTC().Format(time.DateTime) // rounded up, so that it stays true
	return page.Status{Level: good, Headline: "Timestamped up to " + page.Minute(at), Detail: fmt.Sprintf(text, number(upTo), by, authority)}
}
