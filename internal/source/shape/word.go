package shape

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// These stand in a word's text for what the shell fills in. They are characters, so that
// they pass through a script within a word, as in sh -c "rm $x".
const (
	computed = "\ufffc"
	home     = "\ufffb"
)

// A word is an argument without its quotes.
type word struct {
	text string
	// from names the programs whose output is in it.
	from []string
	// isPipe is set if it names a file that has that output, as <(curl) does.
	isPipe bool
	// splits is set if it may become any number of words.
	splits bool
	// continues is set for the further items of a list in PowerShell.
	continues bool
}

func (a word) isLiteral() bool { return !strings.Contains(a.text, computed) }

// with returns a part of the word.
func (a word) with(text string) word {
	a.text = text
	return a
}

// joined returns the words as the one script that eval makes of them.
func joined(words []word) (script word) {
	texts := make([]string, len(words))
	for i, a := range words {
		texts[i] = a.text
		script.from = sources(script.from, a.from...)
	}
	return script.with(strings.Join(texts, " "))
}

// isAssignment reports whether a word has the form NAME=value.
func isAssignment(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && syntax.ValidName(name)
}

// arguments reads the words of a command, with their braces expanded.
func (w *walker) arguments(nodes []*syntax.Word, in stream) (words []word) {
	for _, node := range nodes {
		for _, parts := range alternatives(node) {
			if !w.countWords(1) {
				return append(words, word{text: computed})
			}
			words = append(words, w.word(parts, in))
		}
	}
	return words
}

// These bound the expansion of one word's braces.
const (
	maxAlternatives = 64
	maxBraces       = 8
	maxBracedWord   = 1024
)

// alternatives expands {a,b}. What would give too many words, and a sequence such as {1..9}, count as computed.
func alternatives(node *syntax.Word) [][]syntax.WordPart {
	braces := 0
	for _, part := range node.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(literal.Value, "{")
		}
	}
	if braces == 0 {
		return [][]syntax.WordPart{node.Parts}
	}
	isSmall := braces <= maxBraces && node.End().Offset()-node.Pos().Offset() <= maxBracedWord
	if !isSmall {
		return [][]syntax.WordPart{append(slices.Clip(node.Parts), &syntax.Lit{Value: computed})}
	}
	split := &syntax.Word{Parts: slices.Clone(node.Parts)} // a node within braces is read once for each alternative
	syntax.SplitBraces(split)
	return expanded(split.Parts)
}

func expanded(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		endings := [][]syntax.WordPart{{part}}
		if braces, ok := part.(*syntax.BraceExp); ok {
			endings = nil
			for _, item := range braces.Elems {
				endings = append(endings, expanded(item.Parts)...)
			}
			if braces.Sequence || len(words)*len(endings) > maxAlternatives {
				endings = [][]syntax.WordPart{{&syntax.Lit{Value: computed}}}
			}
		}
		var longer [][]syntax.WordPart
		for _, start := range words {
			for _, ending := range endings {
				longer = append(longer, append(slices.Clip(start), ending...))
			}
		}
		words = longer
	}
	return words
}

// word reads one word, and the commands within it.
func (w *walker) word(parts []syntax.WordPart, in stream) (a word) {
	var text strings.Builder
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value := part.Value
			if i == 0 {
				value = withHome(value)
			}
			text.WriteString(unescaped(value, ""))
			a.splits = a.splits || strings.Contains(value, computed)
		case *syntax.SglQuoted:
			text.WriteString(singleQuoted(part))
		case *syntax.DblQuoted:
			w.quoted(&a, &text, part.Parts, in)
		case *syntax.ProcSubst:
			w.expansion(&a, &text, part, in)
			a.isPipe = true
		default:
			w.expansion(&a, &text, part, in)
			a.splits = true
		}
	}
	a.text = text.String()
	a.splits = a.splits && !a.isLiteral()
	return a
}

// quoted adds what is in double quotes, or in a here-document, to a word.
func (w *walker) quoted(a *word, text *strings.Builder, parts []syntax.WordPart, in stream) {
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			text.WriteString(unescaped(literal.Value, "$`\"\\\n"))
		} else {
			w.expansion(a, text, part, in)
		}
	}
}

// expansion adds a part that the shell computes to a word.
func (w *walker) expansion(a *word, text *strings.Builder, part syntax.WordPart, in stream) {
	name := ""
	if parameter, ok := part.(*syntax.ParamExp); ok && parameter.Param != nil {
		a.from = sources(a.from, w.variables[parameter.Param.Value]...)
		a.splits = a.splits || parameter.Param.Value == "@" || parameter.Index != nil
		if isPlainParameter(parameter) {
			name = parameter.Param.Value
		}
	}
	switch {
	case name == "HOME":
		text.WriteString(home)
	case name == "PWD" && text.Len() == 0:
		text.WriteString(".")
	default:
		a.from = sources(a.from, w.substitutions(part, in)...)
		text.WriteString(computed)
	}
}

// isPlainParameter reports whether it is $NAME or ${NAME}.
func isPlainParameter(p *syntax.ParamExp) bool {
	length := int(p.End().Offset() - p.Pos().Offset())
	if p.Short {
		return length == len("$")+len(p.Param.Value)
	}
	return length == len("${}")+len(p.Param.Value)
}

// withHome reads the tilde at a word's start.
func withHome(text string) string {
	rest, found := strings.CutPrefix(text, "~")
	switch {
	case !found:
		return text
	case strings.HasPrefix(rest, "+"), strings.HasPrefix(rest, "-"):
		return computed + rest
	}
	return home + rest
}

// unescaped drops the backslash before these characters, or before any if none are given.
func unescaped(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		escapes := text[i] == '\\' && i+1 < len(text)
		if escapes && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// singleQuoted reads '…' and $'…'. An escape that Go lacks counts as computed.
func singleQuoted(part *syntax.SglQuoted) string {
	if !part.Dollar {
		return part.Value
	}
	var plain strings.Builder
	for rest := part.Value; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, '\'')
		if err != nil {
			plain.WriteString(computed)
			rest = rest[1:]
			continue
		}
		plain.WriteRune(r)
		rest = tail
	}
	return plain.String()
}
