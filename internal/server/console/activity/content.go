package activity

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// This file opens the vault.

// A contentOffer says whether a page shows content, or could.
type contentOffer struct {
	IsOpen bool
	// IsKept is set if the vault has any. Refusal then says why the viewer cannot open it, if they cannot.
	IsKept  bool
	Refusal string
}

// content is what the vault has of one row.
type content struct{ reading.Result }

// mayOpenVault returns the reason why the viewer cannot, if there is one.
func (v *visit) mayOpenVault() error {
	switch {
	case v.ledger == nil:
		return errkind.Invalid.Errorf("evidence holds no content, only its hashes")
	case v.Viewer.Role < page.Investigator:
		return errkind.Forbidden.Errorf("only investigators and admins open content, and you have the role %s", v.Viewer.Role)
	case len(v.screens.Identities) == 0:
		return errkind.Invalid.Errorf("this console has no key to the vault; it must be started with --identity FILE")
	}
	return nil
}

// readVault yields items with their content, as one recorded reading.
func readVault[T any](
	v *visit, kind string, search reading.Needle, items iter.Seq2[T, error], seqsOf func(T) []uint64,
) (iter.Seq2[reading.Item[T], error], error) {
	if err := v.mayOpenVault(); err != nil {
		return nil, err
	}
	if err := v.RequireIntent(); err != nil {
		return nil, err
	}
	opts := reading.Options{Identities: v.screens.Identities, Roles: reading.Readable(), Search: search}
	return reading.Each(v.ctx, v.ledger.Vault(kind), opts, items, seqsOf), nil
}

// openContent fills in the content of a page's items, if the URL asks for that. of returns an item's steps, and where its content goes.
func openContent[T any](v *visit, kind string, items []T, of func(T) ([]uint64, *content)) (contentOffer, error) {
	seqsOf := func(item T) []uint64 {
		seqs, _ := of(item)
		return seqs
	}
	if v.Value("content") == "" {
		var seqs []uint64
		for _, item := range items {
			seqs = append(seqs, seqsOf(item)...)
		}
		return v.offerOf(seqs)
	}
	opened, err := readVault(v, kind, reading.Needle{}, lists.Each(items, nil), seqsOf)
	if err != nil {
		return contentOffer{}, err
	}
	offer := contentOffer{IsOpen: true}
	for item, err := range opened {
		if err != nil {
			return contentOffer{}, err
		}
		_, into := of(item.Of)
		into.Result = item.Result
		offer.IsKept = offer.IsKept || !into.IsEmpty()
	}
	return offer, nil
}

func (v *visit) offerOf(seqs []uint64) (offer contentOffer, err error) {
	if why := v.mayOpenVault(); why != nil {
		offer.Refusal = v.Explain(why)
	}
	if v.ledger != nil {
		offer.IsKept, err = v.ledger.Kept(v.ctx, seqs)
	}
	return offer, err
}

// IsEmpty reports whether there is nothing to show or to warn of.
func (c content) IsEmpty() bool { return len(c.Texts)+len(c.OtherKey)+len(c.Failed) == 0 }

// A passage is a text of the vault as a page shows it.
type passage struct {
	Title, Text string
	// Differs is set for a command of which another step has another text.
	Differs bool
	// Cut says how much there is, if this is only a part.
	Cut string
}

// Excerpts returns a few lines of what was asked: a command, a prompt or a tool's input. To that it adds what a search has found elsewhere.
func (c content) Excerpts(search string) (passages []passage) {
	if len(c.Texts) == 0 {
		return nil
	}
	first := c.Texts[0]
	for _, text := range c.Texts {
		if text.Role != first.Role && (!text.Matches || first.Matches) {
			continue
		}
		lines, isCut := text.Excerpt(reading.NewNeedle(search))
		passages = append(passages, c.passageOf(text, strings.Join(lines, "\n"), isCut))
	}
	if len(passages) == 1 && first.Role != "output" {
		passages[0].Title = ""
	}
	return passages
}

// maxPassage bounds the bytes of one text, so that a browser can still show the page.
const maxPassage = 256 << 10

// Whole returns each text.
func (c content) Whole() (passages []passage) {
	for _, text := range c.Texts {
		shown := text.Text[:min(len(text.Text), maxPassage)]
		passages = append(passages, c.passageOf(text, shown, len(shown) < len(text.Text)))
	}
	return passages
}

func (c content) passageOf(text reading.Text, shown string, isCut bool) passage {
	p := passage{Title: present.Capital(text.Role), Text: strings.ReplaceAll(shown, "\r\n", "\n")}
	switch {
	case text.Kind == string(record.Prompt):
		p.Title = "Prompt"
	case text.Role == vault.RoleCommand:
		p.Text = shown // in which a carriage return means something
	}
	hasRival := slices.ContainsFunc(c.Texts, func(t reading.Text) bool { return t.Role == text.Role && t.Seqs[0] != text.Seqs[0] })
	if hasRival {
		p.Title += fmt.Sprintf(", as in %s", format.RangesOf(slices.Sorted(slices.Values(text.Seqs))).Named("event"))
		p.Differs = text.Role == vault.RoleCommand
	}
	if isCut {
		p.Cut = "Part of " + usertext.Count(len(text.Text), "byte", "bytes") + "."
	}
	return p
}
