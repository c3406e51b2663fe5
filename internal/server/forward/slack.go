package forward

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/console/activity"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

const (
	// historyAge is how long after a deed it may be recorded, and still be news.
	historyAge = 24 * time.Hour
	// mostFindings bounds those that one message shows. Slack takes 50 blocks.
	mostFindings = 10
	// These bound a text, in bytes. Slack takes 3,000 characters in a section, and 2,000 in a field.
	maxSection, maxField = 2000, 300
)

// Slack returns a sink for an incoming webhook. It gets a message for each call that comes to have a finding of at least
// some severity, and for each such finding that is about no call.
func Slack(to Endpoint, severity string) Sink {
	return Sink{
		name:        "slack",
		service:     to.service(),
		write:       func(origin ocsf.Origin, change index.Change) []message { return alertsOf(origin, change, severity) },
		pack:        func(messages [][]byte) []byte { return messages[0] },
		read:        readSlackReply,
		mostParcels: 1,
		gap:         time.Second, // Slack's rate limit
	}
}

func alertsOf(origin ocsf.Origin, change index.Change, severity string) []message {
	isGrave := func(f *record.Finding) bool { return f != nil && finding.Rank(f.Severity) >= finding.Rank(severity) }
	var news []*record.Finding
	for _, f := range change.Findings {
		if isGrave(f.After) && !isGrave(f.Before) && f.After.Review == nil {
			news = append(news, f.After)
		}
	}
	if news == nil || isHistory(origin, change) {
		return nil
	}
	slices.SortStableFunc(news, func(a, b *record.Finding) int { return cmp.Compare(finding.Rank(b.Severity), finding.Rank(a.Severity)) })
	standIn := func() []byte {
		const notice = "Slack has refused the details."
		return slackMessage(origin, news[0], page.Link("call", "seq", change.Seq), section(plainText(notice, maxSection)))
	}
	return []message{{slackMessage(origin, news[0], activity.LinkToFinding(*news[0]), detailsOf(news)...), standIn}}
}

// isHistory reports whether a call was long past when it was recorded, as in an import. One that a hook or a proxy
// saw is never history, since that may have waited in a spool.
func isHistory(origin ocsf.Origin, change index.Change) bool {
	call := change.Call.After
	if call == nil {
		return false
	}
	wasSeenLive := slices.ContainsFunc(call.Sources, func(name string) bool {
		return source.KindOf(name) == source.Hook || source.KindOf(name) == source.Proxy
	})
	_, recordedAt := origin.Recorded(change.Seq)
	return !wasSeenLive && recordedAt.Sub(call.Time) > historyAge
}

type slackBlock struct {
	Type   string      `json:"type"`
	Text   *slackText  `json:"text,omitzero"`
	Fields []slackText `json:"fields,omitempty"`
}

type slackText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitzero"`
	Verbatim bool   `json:"verbatim,omitzero"`
}

func section(text slackText) slackBlock { return slackBlock{Type: "section", Text: &text} }

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// plainText is for all that an agent may have chosen. Slack reads no mention, link, markup or emoji in it.
func plainText(text string, limit int) slackText {
	var escaped strings.Builder
	for _, r := range usertext.Printable(text) {
		if escaped.Len() >= limit {
			escaped.WriteString("…")
			break
		}
		escaped.WriteString(slackEscapes.Replace(string(r)))
	}
	return slackText{Type: "plain_text", Text: escaped.String(), Emoji: new(false)}
}

// slackMessage puts a headline and a link around some blocks. Those two have only the operator's words and our own.
func slackMessage(origin ocsf.Origin, f *record.Finding, link string, details ...slackBlock) []byte {
	headline := slackEscapes.Replace(fmt.Sprintf("%s (%s severity)", finding.TitleOf(f.Rule), f.Severity))
	anchor := fmt.Sprintf("<%s|Open in the console>", slackEscapes.Replace(origin.Link(link)))
	footer := fmt.Sprintf("Finding %s, in tenant %s of %s", f.ID, origin.Tenant, origin.Ledger)
	blocks := []slackBlock{section(slackText{Type: "mrkdwn", Text: "*" + headline + "*  " + anchor, Verbatim: true})}
	blocks = append(blocks, details...)
	blocks = append(blocks, section(plainText(footer, maxSection)))
	return ocsf.Encode(struct {
		Text        string       `json:"text"` // for notifications
		Blocks      []slackBlock `json:"blocks"`
		UnfurlLinks bool         `json:"unfurl_links"`
		UnfurlMedia bool         `json:"unfurl_media"`
	}{Text: headline, Blocks: blocks})
}

// detailsOf describes some findings about one deed, the gravest first.
func detailsOf(findings []*record.Finding) (blocks []slackBlock) {
	first := findings[0]
	blocks = append(blocks, section(plainText(cmp.Or(first.Summary, first.Rule), maxSection)))
	for _, f := range findings[1:min(len(findings), mostFindings)] {
		text := fmt.Sprintf("Also: %s (%s severity): %s", finding.TitleOf(f.Rule), f.Severity, f.Summary)
		blocks = append(blocks, section(plainText(text, maxSection)))
	}
	if more := len(findings) - mostFindings; more > 0 {
		blocks = append(blocks, section(plainText("Also: "+usertext.Count(more, "more finding", "more findings"), maxSection)))
	}
	facts := slackBlock{Type: "section"}
	add := func(label, value string) {
		if value != "" {
			facts.Fields = append(facts.Fields, plainText(label+": "+value, maxField))
		}
	}
	add("Person", timeline.Person(first.Who))
	add("Host", first.Host)
	add("Client", source.TitleOf(first.Client))
	add("Tool", first.Tool)
	add("Outcome", first.Outcome)
	if first.Approval != nil {
		add("Approval", timeline.DecisionAsSent(first.Approval))
	}
	add("Time", first.Time.UTC().Format("2006-01-02 15:04:05 UTC"))
	return append(blocks, facts)
}

// slackCauses are by the word that is a reply's body.
var slackCauses = map[string]string{
	"invalid_payload":     "Slack cannot read the message",
	"invalid_blocks":      "Slack cannot read the message's blocks",
	"invalid_token":       "the webhook's URL is not valid",
	"no_service":          "the webhook is disabled or removed",
	"action_prohibited":   "the workspace does not let the webhook post",
	"channel_not_found":   "the channel does not exist",
	"channel_is_archived": "the channel is archived",
}

func readSlackReply(body []byte) receipt {
	word := strings.TrimSpace(string(body))
	return receipt{isForeign: strings.HasPrefix(word, "<"), cause: slackCauses[word]}
}
