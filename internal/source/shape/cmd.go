package shape

import "strings"

// builtinOf returns the entry that describes a command of cmd.exe, if that is not the one with its name.
func builtinOf(name string) string {
	switch name {
	case "rmdir":
		return "rd"
	case "type":
		return "more"
	case "cd":
		return "chdir"
	}
	return ""
}

// commandLine returns the words after cmd.exe's /c as the one line that it reads.
func commandLine(words []word) word {
	if len(words) == 1 {
		return words[0]
	}
	quoted := make([]word, len(words))
	for i, a := range words {
		quoted[i] = a
		if strings.Contains(a.text, " ") {
			quoted[i].text = `"` + a.text + `"`
		}
	}
	return joined(quoted)
}

// batch reads a line of cmd.exe. Its if and for, and what is in parentheses, are unparsed.
func (w *walker) batch(text string, in stream) (out stream) {
	next := in
	for text != "" {
		var words []word
		var files []redirection
		words, files, text = batchCommand(text)
		if len(words) > 0 {
			words[0].text = strings.TrimPrefix(words[0].text, "@")
			first := strings.ToLower(words[0].text)
			w.unparsed = w.unparsed || first == "if" || first == "for" || strings.HasPrefix(first, "(")
		}
		out = w.run(words, files, next)
		next = in
		if strings.HasPrefix(text, "|") && !strings.HasPrefix(text, "||") {
			next = out
		}
		text = strings.TrimLeft(text, "&|\r\n")
	}
	return out
}

// batchCommand reads up to the mark that ends a command.
func batchCommand(text string) (words []word, files []redirection, rest string) {
	for {
		text = strings.TrimLeft(text, " \t")
		if text == "" || strings.ContainsAny(text[:1], "&|\r\n") {
			return words, files, text
		}
		var a word
		mark := strings.TrimLeft(text, "012")
		switch {
		case strings.HasPrefix(mark, ">&"):
			_, text = batchWord(mark[2:])
		case strings.HasPrefix(mark, ">"), strings.HasPrefix(mark, "<"):
			a, text = batchWord(strings.TrimLeft(mark, "<> \t"))
			files = append(files, redirection{file: a, writes: mark[0] == '>'})
		default:
			a, text = batchWord(text)
			words = append(words, a)
		}
	}
}

func batchWord(text string) (a word, rest string) {
	var plain strings.Builder
	isQuoted := false
	i := 0
	for ; i < len(text) && (isQuoted || strings.IndexByte(" \t&|<>\r\n", text[i]) < 0); i++ {
		switch {
		case text[i] == '"':
			isQuoted = !isQuoted
		case text[i] == '^' && !isQuoted && i+1 < len(text):
			i++
			plain.WriteByte(text[i])
		default:
			plain.WriteByte(text[i])
		}
	}
	const profile = "%USERPROFILE%"
	a.text = plain.String()
	if len(a.text) >= len(profile) && strings.EqualFold(a.text[:len(profile)], profile) {
		a.text = home + a.text[len(profile):]
	}
	if before, _, hasVariable := strings.Cut(a.text, "%"); hasVariable {
		a.text = before + computed
	}
	return a, text[i:]
}
