package format

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// usual reports whether text is a canonical object of the kind that most meta is: with no escape,
// no name beyond ASCII and no exponent. It is the quick way to know that [canonical] would change
// nothing, and says nothing of any other text. member, if set, is given each outer member.
func usual(text []byte, member func(name, value []byte)) bool {
	rest, ok := usualObject(text, MaxNesting, member)
	return ok && len(rest) == 0
}

// Each of these reads one value from the start of text, and returns what follows it.

func usualObject(text []byte, depth int, member func(name, value []byte)) (rest []byte, ok bool) {
	if rest, ok = bytes.CutPrefix(text, []byte("{}")); ok {
		return rest, true
	}
	var last []byte
	for before := byte('{'); len(text) > 0 && text[0] == before; before = ',' {
		value, ascii, ok := usualString(text[1:])
		if !ok || !ascii || len(value) == 0 || value[0] != ':' {
			return nil, false
		}
		name, value := text[2:len(text)-len(value)-1], value[1:]
		if text, ok = usualValue(value, depth-1); !ok || before == ',' && bytes.Compare(last, name) >= 0 {
			return nil, false
		}
		if last = name; member != nil {
			member(name, value[:len(value)-len(text)])
		}
		if len(text) > 0 && text[0] == '}' {
			return text[1:], true
		}
	}
	return nil, false
}

func usualArray(text []byte, depth int) (rest []byte, ok bool) {
	if rest, ok = bytes.CutPrefix(text, []byte("[]")); ok {
		return rest, true
	}
	for before := byte('['); len(text) > 0 && text[0] == before; before = ',' {
		if text, ok = usualValue(text[1:], depth-1); !ok {
			return nil, false
		} else if len(text) > 0 && text[0] == ']' {
			return text[1:], true
		}
	}
	return nil, false
}

func usualValue(text []byte, depth int) (rest []byte, ok bool) {
	if len(text) == 0 || depth < 0 {
		return nil, false
	}
	switch text[0] {
	case '"':
		rest, _, ok = usualString(text)
		return rest, ok
	case '{':
		return usualObject(text, depth, nil)
	case '[':
		return usualArray(text, depth)
	case 't':
		return bytes.CutPrefix(text, []byte("true"))
	case 'f':
		return bytes.CutPrefix(text, []byte("false"))
	case 'n':
		return bytes.CutPrefix(text, []byte("null"))
	}
	return usualNumber(text)
}

func usualString(text []byte) (rest []byte, ascii, ok bool) {
	if len(text) == 0 || text[0] != '"' {
		return nil, false, false
	}
	var bits byte
	for i, c := range text[1:] {
		if bits |= c; c == '"' {
			ascii = bits < utf8.RuneSelf
			return text[i+2:], ascii, ascii || utf8.Valid(text[1:i+1])
		} else if c < ' ' || c == '\\' {
			break
		}
	}
	return nil, false, false
}

// usualNumber takes at most 15 digits, which a double gives back as they are.
func usualNumber(text []byte) (rest []byte, ok bool) {
	const digits = "0123456789"
	unsigned, negative := bytes.CutPrefix(text, []byte("-"))
	rest = bytes.TrimLeft(unsigned, digits)
	whole, fraction := unsigned[:len(unsigned)-len(rest)], []byte(nil)
	if after, point := bytes.CutPrefix(rest, []byte(".")); point {
		rest = bytes.TrimLeft(after, digits)
		if fraction = after[:len(after)-len(rest)]; len(fraction) == 0 || fraction[len(fraction)-1] == '0' {
			return nil, false
		}
	}
	if string(whole) == "0" { // -0 is written 0, and what is under 1e-6 has an exponent
		return rest, len(fraction) < 15 && (fraction != nil || !negative) && !bytes.HasPrefix(fraction, []byte("000000"))
	}
	return rest, len(whole) > 0 && whole[0] != '0' && len(whole)+len(fraction) <= 15
}

// usualStepLink is the quick way to what [ParseStepLink] gives for usual meta with nothing amiss.
func usualStepLink(meta []byte) (link StepLink, ok bool) {
	found := 0
	ok = usual(meta, func(name, value []byte) {
		var err error
		quoted := value[0] == '"'
		if quoted {
			value = value[1 : len(value)-1]
		}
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
			return
		}
		if err == nil {
			found++
		}
	})
	return link, ok && found == 5
}
