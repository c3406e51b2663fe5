package format

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// isKnownCanonical reports whether text is a canonical object of the simple kind that most meta is:
// with no escape, no name beyond ASCII and no exponent. It is the quick way to know that [canonical]
// would change nothing. False says nothing. member, if set, is given each outer member.
func isKnownCanonical(text []byte, member func(name, value []byte)) bool {
	rest, ok := skipObject(text, MaxNesting, member)
	return ok && len(rest) == 0
}

// Each skip function reads one value from the start of text, and returns what follows it.
// ok is false unless that value is canonical and simple.

func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

func skipValue(text []byte, depth int) (rest []byte, ok bool) {
	if len(text) == 0 || depth < 0 {
		return nil, false
	}
	switch text[0] {
	case '"':
		rest, _, ok = skipString(text)
		return rest, ok
	case '{':
		return skipObject(text, depth, nil)
	case '[':
		return skipArray(text, depth)
	case 't':
		return bytes.CutPrefix(text, []byte("true"))
	case 'f':
		return bytes.CutPrefix(text, []byte("false"))
	case 'n':
		return bytes.CutPrefix(text, []byte("null"))
	}
	return skipNumber(text)
}

func skipObject(text []byte, depth int, member func(name, value []byte)) (rest []byte, ok bool) {
	if rest, empty := bytes.CutPrefix(text, []byte("{}")); empty {
		return rest, true
	}
	var lastName []byte
	for separator := byte('{'); startsWith(text, separator); separator = ',' {
		name, atValue, ok := cutName(text[1:])
		if !ok {
			return nil, false
		}
		// Names in ASCII sort by their bytes just as RFC 8785 sorts them.
		isFirst := separator == '{'
		if !isFirst && bytes.Compare(lastName, name) >= 0 {
			return nil, false
		}
		lastName = name
		text, ok = skipValue(atValue, depth-1)
		if !ok {
			return nil, false
		}
		if member != nil {
			member(name, atValue[:len(atValue)-len(text)])
		}
		if startsWith(text, '}') {
			return text[1:], true
		}
	}
	return nil, false
}

// cutName reads a member's name, which must be ASCII, and the colon after it.
func cutName(text []byte) (name, rest []byte, ok bool) {
	rest, ascii, ok := skipString(text)
	if !ok || !ascii || !startsWith(rest, ':') {
		return nil, nil, false
	}
	quoted := text[:len(text)-len(rest)]
	return quoted[1 : len(quoted)-1], rest[1:], true
}

func skipArray(text []byte, depth int) (rest []byte, ok bool) {
	if rest, empty := bytes.CutPrefix(text, []byte("[]")); empty {
		return rest, true
	}
	for separator := byte('['); startsWith(text, separator); separator = ',' {
		text, ok = skipValue(text[1:], depth-1)
		if !ok {
			return nil, false
		}
		if startsWith(text, ']') {
			return text[1:], true
		}
	}
	return nil, false
}

func skipString(text []byte) (rest []byte, ascii, ok bool) {
	if !startsWith(text, '"') {
		return nil, false, false
	}
	inside := text[1:]
	var allBits byte
	for i, c := range inside {
		if c == '"' {
			ascii = allBits < utf8.RuneSelf
			return inside[i+1:], ascii, ascii || utf8.Valid(inside[:i])
		}
		if c < ' ' || c == '\\' {
			break
		}
		allBits |= c
	}
	return nil, false, false
}

// skipNumber takes at most 15 digits, which a double gives back as they are.
func skipNumber(text []byte) (rest []byte, ok bool) {
	const maxDigits = 15
	unsigned, negative := bytes.CutPrefix(text, []byte("-"))
	whole, rest := cutDigits(unsigned)
	var fraction []byte
	if startsWith(rest, '.') {
		fraction, rest = cutDigits(rest[1:])
		if len(fraction) == 0 || fraction[len(fraction)-1] == '0' {
			return nil, false
		}
	}
	if len(whole) == 0 || len(whole)+len(fraction) > maxDigits {
		return nil, false
	}
	if string(whole) != "0" {
		return rest, whole[0] != '0'
	}
	isMinusZero := negative && len(fraction) == 0                // which is written 0
	needsExponent := bytes.HasPrefix(fraction, []byte("000000")) // as all under 1e-6 does
	return rest, !isMinusZero && !needsExponent
}

func cutDigits(text []byte) (digits, rest []byte) {
	rest = bytes.TrimLeft(text, "0123456789")
	return text[:len(text)-len(rest)], rest
}

// parseStepLinkFast is the quick way to what [ParseStepLink] gives for simple meta with nothing amiss.
func parseStepLinkFast(meta []byte) (link StepLink, ok bool) {
	const members = 5
	found := 0
	known := isKnownCanonical(meta, func(name, value []byte) {
		if link.setMember(name, value) {
			found++
		}
	})
	return link, known && found == members
}

// setMember reports whether this is one of the link's members, with a value of the right type.
func (link *StepLink) setMember(name, value []byte) bool {
	quoted := value[0] == '"'
	if quoted {
		value = value[1 : len(value)-1]
	}
	var err error
	switch name := string(name); {
	case name == "run" && !quoted:
		link.Run, err = strconv.ParseUint(string(value), 10, 64)
	case name == "index" && !quoted:
		link.Index, err = strconv.ParseUint(string(value), 10, 64) // 15 digits are within MaxSeq
	case name == "kind" && quoted:
		link.Kind = string(value)
	case name == "nonce" && quoted:
		link.Nonce = string(value)
	case name == "prev" && quoted:
		err = link.Prev.UnmarshalText(value)
	default:
		return false
	}
	return err == nil
}
