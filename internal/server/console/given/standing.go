package given

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

// standing gives the verdict on the evidence, and says up to when that was protected from its operator.
func (c *Console) standing() []page.Status { return []page.Status{c.verified(), c.protection()} }

func (c *Console) linkedStanding(v *page.Visit) ([]page.Status, error) {
	standing := verdict.WithLinks(v, c.standing(), "What is proven")
	if c.IsInPage {
		standing[len(standing)-1].Link = "verdict" // which the page shows itself
	}
	return standing, nil
}

// verified takes its sentence from the verifier's headline.
func (c *Console) verified() page.Status {
	headline, _ := explain.Outline(c.Records.Report)
	_, sentence, _ := strings.Cut(headline, ": ")
	if slices.Contains(c.Records.Report.OnlyRetiredKeys, c.Records.Tenant) {
		detail := page.Sentence(sentence) + " Whoever kept a copy of those keys could have made it."
		return page.Status{Level: present.Warn, Headline: "Verified, by retired keys only", Detail: detail}
	}
	r := c.Records.Range
	events := fmt.Sprintf("Verified: events %s to %s", usertext.Number(r.FromSeq), usertext.Number(r.ToSeq))
	return page.Status{Level: present.Good, Headline: events, Detail: page.Sentence(sentence)}
}

func (c *Console) protection() page.Status {
	r := c.Records.Range
	var status page.Status
	upTo := r.ToSeq
	switch {
	case r.Witnessed != nil:
		status = verdict.Witnessed(upTo, timeOf(r.Witnessed.At), r.Witnessed.By)
	case r.CompleteBy == verify.ByCheckpoint && r.CompleteToSeq >= r.FromSeq:
		upTo = r.CompleteToSeq
		status = page.Status{
			Level:    present.Good,
			Headline: "Protected by your checkpoint up to event " + usertext.Number(upTo),
			Detail:   "None of those events was removed or rewritten after you received the checkpoint.",
		}
	case r.Timed != nil:
		upTo = r.TimedToSeq
		status = verdict.Timed(upTo, timeOf(r.Timed.At), strings.Join(r.Timed.Authorities, " and "))
	default:
		return page.Status{
			Level:    present.Warn,
			Headline: "Not shown to be protected from its operator",
			Detail:   "Whoever holds the ledger's keys could have rewritten it before this evidence was made. " + c.checkpointAdvice(),
		}
	}
	if upTo < r.ToSeq {
		status.Detail += " That does not cover the later events."
	}
	return status
}

func (c *Console) checkpointAdvice() string {
	if c.HasCheckpoint {
		return "No checkpoint that you gave is shown to cover these events."
	}
	if c.IsInPage {
		return "Ask for a checkpoint from time to time, keep it, and put it in the Checkpoints box."
	}
	return "Ask for a checkpoint from time to time, keep it, and give it here with --checkpoint."
}

func timeOf(timestamp string) time.Time {
	t, _ := format.ParseTimestamp(timestamp) // the verifier has written it
	return t
}
