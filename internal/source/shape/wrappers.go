package shape

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
)

// This file follows a program into the commands and scripts that it runs.

func (r *runner) useCode(u use) {
	a := u.words[0]
	switch u.role {
	case asCode:
		r.runsOutputOf(a.from)
	case asShell:
		r.runScript(a, POSIX, r.in)
	case asWords:
		r.runScript(joined(u.words), POSIX, r.in)
	case asBatch:
		r.runScript(commandLine(u.words), batch, r.in)
	case asPowerShell:
		if a.text == "-" {
			return
		}
		r.runScript(joined(u.words), PowerShell, r.in)
	case asEncoded:
		r.runEncoded(a)
	case asScript:
		r.useScript(a)
		return
	case asModule:
		if lookUp(a.text) != nil {
			r.runCommand(u.words)
		}
	case asTool:
		r.runTool(u.words)
	case asCommand, asExec:
		start := slices.IndexFunc(u.words, func(a word) bool { return !isAssignment(a.text) })
		if start < 0 {
			return
		}
		r.runCommand(u.words[start:])
	default:
		return
	}
	r.hasCode = true
}

func (r *runner) runsOutputOf(programs []string) {
	r.command.RunsOutputOf = sources(r.command.RunsOutputOf, programs...)
}

// useScript reads the first operand of a shell or an interpreter.
func (r *runner) useScript(a word) {
	switch {
	case r.has(inline):
		r.runScript(a, POSIX, r.in)
	case r.has(fromStdin), a.text == "-", a.text == "/dev/stdin", a.text == "/dev/fd/0":
		return
	case a.isPipe:
		r.runsOutputOf(a.from)
	case strings.ContainsAny(a.text, " (;") && !isScript(a.text):
		r.command.MorePaths = true // it looks like code, with the option for that forgotten
	default:
		r.addPath(r.command, r.dir, a, false)
	}
	r.hasCode = true
}

// runInput is for a shell or an interpreter that is given no script, and so runs its input.
func (r *runner) runInput() {
	mayHaveScript := r.hasUnknown && len(r.plain) > 0 && !r.has(fromStdin)
	script := word{text: r.in.text, from: r.in.from}
	switch {
	case mayHaveScript:
	case r.has(isPwsh):
		r.runScript(script, PowerShell, stream{})
	case r.has(isShell):
		r.runScript(script, POSIX, stream{})
	case r.has(interprets):
		r.runsOutputOf(script.from)
	}
}

// enter reads what the program runs, in the place where it runs that.
func (r *runner) enter(read func() stream) {
	outer, count := r.scope, len(r.commands)
	r.walker.dir = r.dir
	if r.has(anywhere) {
		r.walker.dir = unknown
	}
	r.isRemote = r.isRemote || r.has(remote)
	r.isDoubtful = r.isDoubtful || r.has(asks) && r.in.text != ""
	r.out = read()
	r.command.wraps = r.command.wraps || len(r.commands) > count
	if !r.has(inShell) {
		r.scope = outer
	}
}

func (r *runner) runScript(script word, language Language, in stream) {
	r.runsOutputOf(script.from)
	if script.text != "" && script.text != computed {
		r.enter(func() stream { return r.script(script.text, language, in) })
	}
}

func (r *runner) runCommand(words []word) {
	if !r.countWords(len(words)) {
		return
	}
	in := r.in
	if r.has(appends) {
		words, in = r.withInput(words), stream{}
	}
	r.enter(func() stream {
		if r.language != POSIX && !r.has(inShell) {
			// Another program knows none of this shell's aliases.
			r.language = windowsPaths
		}
		return r.walker.run(words, nil, in)
	})
}

// withInput returns a command as xargs fills it in.
func (r *runner) withInput(words []word) []word {
	words = slices.Clone(words)
	marker := cmp.Or(r.marker, "{}")
	for i, a := range words {
		if strings.Contains(a.text, marker) {
			words[i].text = strings.ReplaceAll(a.text, marker, computed)
			words[i].from = sources(a.from, r.in.from...)
		}
	}
	if r.marker == "" {
		words = append(words, word{text: computed, from: r.in.from})
	}
	return words
}

// runTool is for the likes of npx and "uv run", which also take a package with a version, and a script.
func (r *runner) runTool(words []word) {
	name, _, _ := strings.Cut(words[0].text, "@")
	switch {
	case lookUp(name) != nil:
		r.runCommand(append([]word{{text: name}}, words[1:]...))
	case isScript(words[0].text):
		r.addPath(r.command, r.dir, words[0], false)
	default:
		r.runCommand(words)
	}
}

// runEncoded reads PowerShell's -EncodedCommand, which is UTF-16 in base 64.
func (r *runner) runEncoded(a word) {
	raw, err := base64.StdEncoding.DecodeString(a.text)
	if err != nil {
		r.runsOutputOf(a.from)
		r.unparsed = true
		return
	}
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(raw[2*i:])
	}
	r.runScript(a.with(string(utf16.Decode(units))), PowerShell, r.in)
}
