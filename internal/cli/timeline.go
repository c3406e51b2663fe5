package cli

import (
	"errors"
	"iter"
	"strings"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

func printTimeline(c *call, session string, opts record.TimelineOptions) error {
	if err := c.expandSession(&session); err != nil {
		return err
	}
	deeds, err := c.account()
	if err != nil {
		return err
	}
	rows, err := deeds.Timeline(c.ctx, session, opts)
	if err != nil {
		return err
	}
	info, err := deeds.Session(c.ctx, session)
	// File operations may name a session that has no run and no history.
	isUnknown := err != nil && len(rows) == 0
	if isUnknown || session == "" {
		return err
	}
	if !c.json {
		for _, line := range timelineTitle(session, info) {
			if err := c.result(nil, "%s.", line); err != nil {
				return err
			}
		}
	}
	err = printRows(c, rows, info.Person)
	if err == nil && info.Chatter > 0 && !opts.Chatter && !c.json {
		c.say("Not shown: %s of the client's chatter about itself. `%s` has them.",
			usertext.Count(info.Chatter, "step", "steps"), c.suggest("sessions "+shellQuote(session)+" --all"))
	}
	return err
}

// A rowWithText is a row as it is printed.
type rowWithText struct {
	record.Row
	Command string `json:"command,omitzero"`
	keptText
}

// printRows prints a timeline, with the vault's texts for whoever has the key.
func printRows(c *call, rows []record.Row, person string) error {
	opened, note, err := openRows(c, rows)
	if err != nil {
		return err
	}
	var failures failedChecks
	layout := textLayout{whole: c.vaultFlags.whole, moreWith: "--whole", width: c.terminalWidth()}
	err = listing[rowWithText]{
		none:   "step in this session",
		header: []any{"TIME", "WHAT", "OUTCOME", "APPROVAL", "SEEN BY", "DETAIL"},
		row:    func(r rowWithText) []any { return timelineRow(r.Row, person) },
		below:  func(r rowWithText) []string { return layout.lines(r.keptText) },
	}.print(c, func(yield func(rowWithText, error) bool) {
		for item, err := range opened {
			failures.add(item.Failed)
			text := keptTextOf(item.Result)
			if !yield(rowWithText{item.Of, reading.CommandIn(text.Texts), text}, err) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if note != "" {
		c.say("%s", note)
	}
	if err := failures.err(); err != nil {
		c.say("Warning: %v.", err)
	}
	return nil
}

// openRows returns the rows with their texts, or else without them and with a note if some are kept.
func openRows(c *call, rows []record.Row) (opened iter.Seq2[reading.Item[record.Row], error], note string, err error) {
	closed := func(yield func(reading.Item[record.Row], error) bool) {
		for _, row := range rows {
			if !yield(reading.Item[record.Row]{Of: row}, nil) {
				return
			}
		}
	}
	isAskedFor := len(c.vaultFlags.identities) > 0 || c.vaultFlags.whole
	if c.audit.path != "" && isAskedFor {
		return nil, "", errEvidenceHasNoText
	}
	if c.audit.path != "" || c.vaultFlags.noText {
		return closed, "", nil
	}
	identities, err := c.identities()
	if err != nil {
		return nil, "", err
	}
	if len(identities) == 0 || !c.mayOpenVault() {
		note, err = keptTextNote(c, rows)
		return closed, note, err
	}
	opts := reading.Options{Identities: identities, Roles: reading.Readable()}
	return func(yield func(reading.Item[record.Row], error) bool) {
		isFirst := true
		for item, err := range withTexts(c, format.ReadTimeline, opts, lists.Each(rows, nil), func(r record.Row) []uint64 { return r.Seqs }) {
			if isFirst && c.client != nil && errors.Is(err, record.ErrNotFound) {
				c.say("Not shown: any text that the vault keeps, since the server is too old to hand it out.")
				closed(yield)
				return
			}
			isFirst = false
			if !yield(item, err) {
				return
			}
		}
	}, "", nil
}

// keptTextNote says that the vault has text which this command cannot open, if it has.
func keptTextNote(c *call, rows []record.Row) (string, error) {
	if c.client != nil && c.remoteInfo.Keep() == record.KeepNothing {
		return "", nil
	}
	if c.client != nil {
		return "Not shown: the text that the server's vault keeps. It takes an admin token and the vault's key (--identity FILE).", nil
	}
	var seqs []uint64
	for _, row := range rows {
		seqs = append(seqs, row.Seqs...)
	}
	entries, err := c.local.EntrySizes(c.ctx, seqs)
	if err != nil || len(entries) == 0 {
		return "", err
	}
	steps := usertext.Count(len(entries), "step", "steps")
	return "Not shown: the text of " + steps + ", which is kept in the vault. Name its key with --identity FILE.", nil
}

// timelineTitle says what state a session is in, whose it is, and what it lacks.
func timelineTitle(session string, info record.SessionInfo) []string {
	title := "Session " + session
	if info.State != "" {
		title += " is " + sessionState(info)
	}
	if info.PartOf != "" {
		title += ". It is part of " + info.PartOf
	}
	lines := []string{title}
	if info.Client != "" {
		lines = append(lines, whoRan(info.SessionAccount))
	}
	if info.People != nil {
		lines = append(lines, "It has deeds of "+strings.Join(info.People, ", "))
	}
	if lost := timeline.Lost(info.SessionAccount); lost != "" {
		lines = append(lines, "Details are "+lost)
	}
	return lines
}

// whoRan returns a text such as "Claude Code, for ana@example.com, as root on pc, in /srv/app".
func whoRan(s record.SessionAccount) string {
	parts := []string{source.TitleOf(s.Client)}
	if person := timeline.Person(s.Who); person != "" && person != s.Account {
		parts = append(parts, "run by "+person)
	}
	if s.Account != "" {
		parts = append(parts, "as "+who(s.Account, s.Host))
	} else if s.Host != "" {
		parts = append(parts, "on "+s.Host)
	}
	if s.Project != "" {
		parts = append(parts, "in "+s.Project)
	}
	return strings.Join(parts, ", ")
}

func who(user, host string) string {
	if host == "" {
		return user
	}
	return user + " on " + host
}

// timelineRow names a row's person only if that is not the session's.
func timelineRow(r record.Row, person string) []any {
	detail := format.WithAgent(r.Detail, timeline.ShortID(r.Agent))
	if r.Person != "" && r.Person != person && r.Kind != "workspace" {
		detail = strings.TrimSpace(detail + " [by " + r.Person + "]")
	}
	return []any{r.Time, timeline.What(r), timeline.Result(r.Outcome, r.ExitCode), r.Approval, timeline.SeenBy(r.Sources), detail}
}
