package shape

import (
	"slices"
	"strings"
)

// This file reads as much of PowerShell as it takes to find the commands: statements, pipes, quotes, groups and
// comments. It takes no word of an expression for an argument, and stops where a quote or a group is left open.

// cmdletOf returns the cmdlet of a built-in alias, or "".
func cmdletOf(alias string) string {
	for line := range strings.Lines(aliases) {
		if names := strings.Fields(line); len(names) > 1 && slices.Contains(names[1:], alias) {
			return names[0]
		}
	}
	return ""
}

const aliases = `
Add-Content ac
Clear-Content clc
Copy-Item copy cp cpi
ForEach-Object % foreach
Get-ChildItem dir gci ls
Get-Content cat gc type
Get-Item gi
Invoke-Command icm
Invoke-Expression iex
Invoke-RestMethod irm
Invoke-WebRequest iwr
Move-Item mi move mv
New-Item ni
Pop-Location popd
Push-Location pushd
Remove-Item del erase rd ri rm rmdir
Rename-Item ren rni
Select-String sls
Set-Location cd chdir sl
Start-Process saps start
Tee-Object tee
Where-Object ? where
Write-Output echo
`

// A psReader is at some place in a script.
type psReader struct {
	*walker
	rest   string
	failed bool
}

func (w *walker) powerShell(text string, in stream) stream {
	// PowerShell takes typographic quotes and dashes for the plain ones.
	plain := strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "„", `"`, "–", "-", "—", "-", "\r\n", "\n", "\r", "\n")
	p := &psReader{walker: w, rest: plain.Replace(text)}
	out := p.block("", in)
	w.unparsed = w.unparsed || p.failed
	return out
}

func (p *psReader) fail() { p.failed, p.rest = true, "" }

func (p *psReader) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *psReader) isAt(marks string) bool {
	return p.rest != "" && strings.IndexByte(marks, p.rest[0]) >= 0
}

// through returns the text before a mark, and goes on after the mark.
func (p *psReader) through(mark string) string {
	text, rest, found := strings.Cut(p.rest, mark)
	p.rest = rest
	if !found {
		p.fail()
	}
	return text
}

// skipBlanks passes spaces and comments, but not the end of a line.
func (p *psReader) skipBlanks() {
	for {
		switch {
		case p.skip(" "), p.skip("\t"), p.skip("`\n"):
		case p.skip("<#"):
			p.through("#>")
		case p.isAt("#"):
			end := strings.IndexByte(p.rest, '\n')
			if end < 0 {
				end = len(p.rest)
			}
			p.rest = p.rest[end:]
		default:
			return
		}
	}
}

// block reads statements up to the closing mark, or up to the end if there is none.
func (p *psReader) block(closing string, in stream) (out stream) {
	if !p.descend() {
		p.fail()
		return out
	}
	defer p.ascend()
	for {
		p.skipBlanks()
		switch {
		case p.rest == "" && closing == "", closing != "" && p.skip(closing):
			return out
		case p.rest == "", p.isAt(")}"):
			p.fail()
			return out
		case p.skip(";"), p.skip("\n"), p.skip("&&"):
		case p.skip("||"):
			p.perhaps(func() { p.pipeline(in) })
		default:
			next := p.pipeline(in)
			out = stream{from: sources(out.from, next.from...), text: next.text}
		}
	}
}

func (p *psReader) pipeline(in stream) stream {
	out := p.element(in)
	for !strings.HasPrefix(p.rest, "||") && p.skip("|") {
		for p.skipBlanks(); p.skip("\n"); {
			p.skipBlanks()
		}
		out = p.element(out)
	}
	return out
}

// element reads a command or an expression.
func (p *psReader) element(in stream) (out stream) {
	p.skipBlanks()
	isCall := p.skip("&")
	isSourced := !isCall && p.skip(". ")
	p.skipBlanks()
	isExpression := !isCall && !isSourced && p.isAt(`$'"([{@-!`)
	variable := p.rest[:variableLength(p.rest)]

	var words []word
	var files []redirection
	var assigned *stream
	within := p.setAside(func() {
		for p.skipBlanks(); p.rest != "" && !p.isAt(";\n|&)}"); p.skipBlanks() {
			if assigned = p.assignment(words, isExpression, in); assigned != nil {
				return
			}
			if r, found := p.redirection(); found {
				files = append(files, r)
				continue
			}
			continues := p.skip(",")
			p.skipBlanks()
			a := p.word(in, isExpression || len(words) == 0)
			a.continues = continues
			words = append(words, a)
			isExpression = isExpression || len(words) == 1 && isKeyword(a.text) && len(in.from) == 0
		}
	})
	switch {
	case p.failed:
	case assigned != nil:
		p.variables[strings.ToLower(variable)] = assigned.from
	case isSourced:
		out = p.run(append([]word{{text: "."}}, words...), files, in)
	case isExpression:
		p.run(nil, files, in)
		value := joined(words)
		out = stream{from: sources(in.from, value.from...), text: value.text}
	default:
		out = p.run(words, files, in)
	}
	p.commands = append(p.commands, within...)
	return out
}

// assignment reads what follows "$name =", a key of a hash table, "return", or the "in" of a loop. Else it returns nil.
func (p *psReader) assignment(before []word, isExpression bool, in stream) *stream {
	if len(before) != 1 {
		return nil
	}
	switch {
	case strings.EqualFold(before[0].text, "return"):
	case !strings.HasPrefix(p.rest, "==") && p.skip("="), p.skip("+="):
	case isExpression && p.skip("in "):
	default:
		return nil
	}
	if !p.descend() {
		p.fail()
		return &stream{}
	}
	defer p.ascend()
	return new(p.pipeline(in))
}

func isKeyword(text string) bool {
	return slices.Contains([]string{
		"if", "elseif", "else", "for", "foreach", "while", "do", "until", "switch", "try", "catch", "finally", "trap",
		"function", "filter", "param", "begin", "process", "end", "class", "enum", "using", "throw", "return", "exit",
	}, strings.ToLower(text))
}

func (p *psReader) redirection() (r redirection, found bool) {
	mark := p.rest
	if p.isAt("123456*") {
		mark = mark[1:]
	}
	if !strings.HasPrefix(mark, ">") {
		return r, false
	}
	p.rest = strings.TrimLeft(mark, ">")
	if p.skip("&1") || p.skip("&2") {
		return r, true
	}
	p.skipBlanks()
	if p.skip("$null") {
		return r, true
	}
	return redirection{file: p.word(stream{}, false), writes: true}, true
}

// word reads one argument, or one term of an expression.
func (p *psReader) word(in stream, endsAtEquals bool) (a word) {
	var text strings.Builder
	start := len(p.rest)
	if p.skip("~") {
		text.WriteString(home)
	}
	for p.rest != "" && !p.isAt(" \t\n;|&,)}") {
		isStart := len(p.rest) == start
		isBare := !isStart && !strings.HasSuffix(text.String(), computed)
		if endsAtEquals && !isStart && p.isAt("=") || isBare && p.isAt("({") {
			break
		}
		switch {
		case p.skip("@'\n"):
			text.WriteString(p.through("\n'@"))
		case p.skip("@\"\n"):
			p.expandable(&a, &text, "\n\"@")
		case p.skip("'"):
			text.WriteString(p.through("'"))
			if p.isAt("'") {
				text.WriteByte('\'')
			}
		case p.skip(`"`):
			p.expandable(&a, &text, `"`)
		case p.skip("("), p.skip("@("):
			a.from = sources(a.from, p.block(")", stream{}).from...)
			text.WriteString(computed)
		case p.skip("{"), p.skip("@{"):
			p.perhaps(func() { p.block("}", in) })
			text.WriteString(computed)
			return a.with(text.String())
		case isStart && p.skip("@"): // a table of parameters
			text.WriteString(computed)
			a.splits = true
		default:
			p.character(&a, &text)
		}
	}
	return a.with(text.String())
}

// expandable reads the rest of a string in which variables count.
func (p *psReader) expandable(a *word, text *strings.Builder, closing string) {
	for !p.skip(closing) {
		if p.rest == "" {
			p.fail()
			return
		}
		p.character(a, text)
	}
}

// character reads one byte, an escape, a variable or $(…).
func (p *psReader) character(a *word, text *strings.Builder) {
	length := variableLength(p.rest)
	switch {
	case p.skip("$("):
		a.from = sources(a.from, p.block(")", stream{}).from...)
		text.WriteString(computed)
	case p.skip("${"):
		p.through("}")
		text.WriteString(computed)
	case length > 0:
		name := strings.ToLower(p.rest[:length])
		p.rest = p.rest[length:]
		a.from = sources(a.from, p.variables[name]...)
		if name == "$home" || name == "$env:userprofile" || name == "$env:home" {
			text.WriteString(home)
		} else {
			text.WriteString(computed)
		}
	case p.skip("`n"):
		text.WriteByte('\n')
	default:
		if len(p.rest) > 1 {
			p.skip("`")
		}
		text.WriteByte(p.rest[0])
		p.rest = p.rest[1:]
	}
}

// variableLength returns the length of the $name or $scope:name that a text starts with, or 0.
func variableLength(text string) int {
	name, found := strings.CutPrefix(text, "$")
	if !found {
		return 0
	}
	return len(text) - len(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"))
}
