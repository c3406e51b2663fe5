package gitfiles

import (
	"slices"
	"strings"
)

// Patterns are those of one ignore file, as gitignore(5) describes them.
type Patterns struct {
	list        []pattern
	ignoresCase bool
}

type pattern struct {
	// parts has a glob for each level. If it is nil, name is matched at any level.
	parts      []string
	name       glob
	isNegated  bool
	onlyFolder bool
}

// anyLevels is the part that stands for any number of folders.
const anyLevels = "**"

// Patterns reads an ignore file of the repository.
func (r Repository) Patterns(file string) Patterns {
	return parsePatterns(string(readFile(file, maxTextFile)), r.IgnoresCase)
}

func parsePatterns(text string, ignoresCase bool) Patterns {
	all := Patterns{ignoresCase: ignoresCase}
	if ignoresCase {
		text = strings.ToLower(text)
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		line = trimSpaces(line)
		if line != "" && line[0] != '#' {
			all.list = append(all.list, parsePattern(line))
		}
	}
	return all
}

// trimSpaces takes off the spaces at the end, but for one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func parsePattern(line string) (p pattern) {
	line, p.isNegated = strings.CutPrefix(line, "!")
	line, p.onlyFolder = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		p.name = newGlob(line)
		return p
	}
	p.parts = splitLevels(strings.TrimPrefix(line, "/"))
	for i, part := range p.parts {
		if len(part) > 1 && strings.Trim(part, "*") == "" {
			p.parts[i] = anyLevels
		}
	}
	// At the end it means all that is inside, and not the folder itself.
	if p.parts[len(p.parts)-1] == anyLevels {
		p.parts = append(p.parts, "*")
	}
	return p
}

// splitLevels splits a pattern at each slash, escaped or not, that is not within a set.
func splitLevels(line string) (parts []string) {
	for rest := line; rest != ""; {
		after, isSlash := strings.CutPrefix(strings.TrimPrefix(rest, `\`), "/")
		if isSlash {
			parts = append(parts, line[:len(line)-len(rest)])
			line, rest = after, after
			continue
		}
		rest, _ = matchByte(rest, 0)
	}
	return append(parts, line)
}

// Match says whether the last pattern that matches a path ignores it. The path starts at the ignore file's
// folder. Only the path itself is matched: that a folder above it is ignored is for the caller to know.
func (all Patterns) Match(path []string, isFolder bool) (ignored, matched bool) {
	if all.ignoresCase {
		path = strings.Split(strings.ToLower(strings.Join(path, "/")), "/")
	}
	name := path[len(path)-1]
	for i := range slices.Backward(all.list) {
		p := &all.list[i]
		switch {
		case p.onlyFolder && !isFolder:
		case p.parts == nil && p.name.matches(name), p.parts != nil && matchLevels(p.parts, path):
			return !p.isNegated, true
		}
	}
	return false, false
}

// matchLevels goes back only to the last anyLevels, so that no pattern takes exponential time.
func matchLevels(parts, path []string) bool {
	var retryParts, retryPath []string
	for len(path) > 0 {
		switch {
		case len(parts) > 0 && parts[0] == anyLevels:
			parts = parts[1:]
			retryParts, retryPath = parts, path
		case len(parts) > 0 && matchName(parts[0], path[0]):
			parts, path = parts[1:], path[1:]
		case len(retryPath) > 0:
			retryPath = retryPath[1:]
			parts, path = retryParts, retryPath
		default:
			return false
		}
	}
	return len(parts) == 0
}
