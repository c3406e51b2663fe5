package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
)

// This file lays out the vault's texts under a table's rows.

// textMargin starts every line of a text, so that none can pass for a row or for deedlog's own words.
const textMargin, noteMargin = "    | ", "    "

// A textLayout says how much of each text is shown.
type textLayout struct {
	// whole is set if nothing is shortened, and wholeCommands if commands are not.
	whole, wholeCommands bool
	// search, if set, picks the lines of a text that is shortened.
	search reading.Needle
	// moreWith is the flag that shows what is left out.
	moreWith string
	// width is the terminal's, or 0. A line that the terminal wraps would go on without a margin.
	width int
}

func (c *call) terminalWidth() int {
	out, isFile := c.cmd.OutOrStdout().(*os.File)
	if !isFile {
		return 0
	}
	width, _, _ := term.GetSize(int(out.Fd())) // it is 0 for anything but a terminal
	return width
}

func (l textLayout) lines(k keptText) (lines []string) {
	for _, text := range k.Texts {
		if title := titleOf(text, k.Texts); title != "" {
			lines = append(lines, noteMargin+usertext.Printable(title))
		}
		shown, isCut := l.excerpt(text)
		for _, line := range shown {
			lines = append(lines, l.wrap(usertext.Printable(line))...)
		}
		if isCut {
			size := usertext.Count(len(text.Text), "byte", "bytes")
			lines = append(lines, noteMargin+"(part of "+size+"; "+l.moreWith+" shows all)")
		}
	}
	if len(k.OtherKey) > 0 {
		lines = append(lines, noteMargin+"(text that is encrypted to another key)")
	}
	for _, seq := range k.Failed {
		const text = noteMargin + "FAILED: the kept text of seq %d is not what the ledger signed, and is not shown"
		lines = append(lines, fmt.Sprintf(text, seq))
	}
	return lines
}

// titleOf says which text follows. A command that stands alone needs no title.
func titleOf(text reading.Text, all []reading.Text) string {
	differs := slices.ContainsFunc(all, func(other reading.Text) bool { return other.Role == text.Role && other.Seqs[0] != text.Seqs[0] })
	seqs := format.RangesOf(slices.Sorted(slices.Values(text.Seqs))).Named("seq")
	whose := fmt.Sprintf("the %s of %s has it (%s)", text.Kind, filter.WithoutToken(text.Actor), seqs)
	switch {
	case differs && text.Role == vault.RoleCommand:
		return "command, which DIFFERS between steps, as " + whose + ":"
	case differs:
		return text.Role + ", as " + whose + ":"
	case text.Role == vault.RoleCommand:
		return ""
	}
	return text.Role + ":"
}

// excerpt returns the lines of a text that are shown.
func (l textLayout) excerpt(text reading.Text) (lines []string, isCut bool) {
	if l.whole || l.wholeCommands && text.Role == vault.RoleCommand {
		return strings.Split(strings.TrimSuffix(text.Text, "\n"), "\n"), false
	}
	return text.Excerpt(l.search)
}

// wrap puts the margin before a printable line, and before each further part that the terminal would start.
func (l textLayout) wrap(line string) (parts []string) {
	room := l.width - len(textMargin)
	start, used := 0, 0
	for i, r := range line {
		cells := 1
		if r >= utf8.RuneSelf {
			cells = 2 // at most
		}
		if room > 1 && used+cells > room {
			parts = append(parts, textMargin+line[start:i])
			start, used = i, 0
		}
		used += cells
	}
	return append(parts, textMargin+line[start:])
}
