package reading

import (
	"strings"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/vault"
)

// Excerpt returns the first few lines of a text, or the first few that have what is searched for.
func (t Text) Excerpt(search Needle) (lines []string, isCut bool) {
	isCommand := t.Role == vault.RoleCommand
	body := strings.TrimSuffix(t.Text, "\n")
	const shortCommand = 20 // lines
	isShort := strings.Count(body, "\n") < shortCommand && len(body) <= 1000
	if isCommand && isShort {
		return strings.Split(body, "\n"), false
	}
	maxLines, maxLength := 8, 240
	if isCommand {
		maxLines, maxLength = shortCommand, 1000
	}
	hasNeedle := func(line string) bool { return search.IsIn([]byte(line)) }
	picksLines := !search.IsZero() && anyLine(body, hasNeedle)
	for line := range strings.SplitSeq(body, "\n") {
		if len(lines) == maxLines {
			return lines, true
		}
		if picksLines && !hasNeedle(line) {
			isCut = true
			continue
		}
		short := shorten(line, search.Index(line), maxLength)
		isCut = isCut || short != line
		lines = append(lines, short)
	}
	return lines, isCut
}

func anyLine(text string, has func(string) bool) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if has(line) {
			return true
		}
	}
	return false
}

// shorten returns at most length characters of a line, among them the one at index around.
func shorten(line string, around, length int) string {
	if utf8.RuneCountInString(line) <= length {
		return line
	}
	from := max(around-length/4, 0)
	var short strings.Builder
	if from > 0 {
		short.WriteString("…")
	}
	n := 0
	for _, r := range line {
		if n == from+length {
			return short.String() + "…"
		}
		if n >= from {
			short.WriteRune(r)
		}
		n++
	}
	return short.String()
}
