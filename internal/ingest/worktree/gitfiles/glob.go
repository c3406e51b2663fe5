package gitfiles

import "strings"

// A glob is a pattern for one name. It differs from those of path.Match in how a set is
// written, and in that it matches bytes.
type glob struct {
	text string
	// ending is the plain text at its end, by which most names are ruled out at once.
	ending string
}

func newGlob(text string) glob {
	return glob{text: text, ending: text[strings.LastIndexAny(text, `*?]\`)+1:]}
}

func (g glob) matches(name string) bool {
	return strings.HasSuffix(name, g.ending) && matchName(g.text, name)
}

// matchName goes back only to the last star, so that no pattern takes exponential time.
func matchName(pattern, name string) bool {
	var retryPattern, retryName string
	for name != "" {
		if strings.HasPrefix(pattern, "*") {
			pattern = pattern[1:]
			retryPattern, retryName = pattern, name
			continue
		}
		rest, matches := matchByte(pattern, name[0])
		switch {
		case matches:
			pattern, name = rest, name[1:]
		case retryName != "":
			retryName = retryName[1:]
			pattern, name = retryPattern, retryName
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}

// matchByte matches the first element of a pattern, and returns what follows that.
func matchByte(pattern string, b byte) (rest string, matches bool) {
	switch {
	case pattern == "", pattern == `\`:
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchSet(pattern[1:], b)
	}
	want, rest := literal(pattern)
	return rest, want == b
}

// literal returns the first byte of a pattern that is not empty, or the byte which that escapes.
func literal(pattern string) (b byte, rest string) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		return pattern[1], pattern[2:]
	}
	return pattern[0], pattern[1:]
}

// matchSet is given what follows the opening bracket. A set that is not closed matches nothing.
func matchSet(set string, b byte) (rest string, matches bool) {
	isNegated := strings.HasPrefix(set, "!") || strings.HasPrefix(set, "^")
	if isNegated {
		set = set[1:]
	}
	for isFirst := true; set != ""; isFirst = false {
		if set[0] == ']' && !isFirst {
			return set[1:], matches != isNegated
		}
		if class, after, isClosed := strings.Cut(set, ":]"); isClosed && strings.HasPrefix(class, "[:") {
			matches = matches || isInClass(class[2:], b)
			set = after
			continue
		}
		var low byte
		low, set = literal(set)
		high := low
		if len(set) > 1 && set[0] == '-' && set[1] != ']' {
			high, set = literal(set[1:])
		}
		matches = matches || b == low || low <= b && b <= high
	}
	return "", false
}

func isInClass(class string, b byte) bool {
	// Each pair of bytes is a range.
	ranges := map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
		"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}[class]
	for ; ranges != ""; ranges = ranges[2:] {
		if ranges[0] <= b && b <= ranges[1] {
			return true
		}
	}
	return false
}
