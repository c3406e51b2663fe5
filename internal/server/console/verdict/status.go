// Package verdict has what the screens of a ledger and those of evidence say alike: how far the
// record is protected, and how the controls of a framework stand.
package verdict

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// WithLinks leads from the last status to the Evidence screen, if the viewer may follow.
func WithLinks(v *page.Visit, standing []page.Status, action string) []page.Status {
	standing = slices.Clone(standing)
	if v.Viewer.Role >= page.Reviewer {
		last := &standing[len(standing)-1]
		last.Link, last.Action = "evidence", action
	}
	return standing
}

// Witnessed says that witnesses have cosigned the events up to a seq.
func Witnessed(upTo uint64, at time.Time, witnesses []string) page.Status {
	const text = "The events up to %s were cosigned by %s. Nobody can rewrite them unnoticed, " +
		"even with the ledger's keys, as long as the witnesses are independent."
	return page.Status{
		Level:    present.Good,
		Headline: "Protected from its operator up to " + page.Minute(at),
		Detail:   fmt.Sprintf(text, usertext.Number(upTo), strings.Join(witnesses, ", ")),
	}
}

// Timed says that an authority has dated the events up to a seq.
func Timed(upTo uint64, at time.Time, authority string) page.Status {
	const text = "The events up to %s existed by %s, on the word of %s, so they cannot be backdated. " +
		"It takes witnesses, or a checkpoint that an auditor keeps, to show that there is no second history."
	by := at.Add(time.Second - 1).UTC().Format(time.DateTime) // rounded up, so that it stays true
	return page.Status{
		Level:    present.Good,
		Headline: "Timestamped up to " + page.Minute(at),
		Detail:   fmt.Sprintf(text, usertext.Number(upTo), by, authority),
	}
}
