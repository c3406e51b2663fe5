package conformance_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/systest/conformance"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
)

// This file is the notation in which the suite's cases are written.

type recipe = forge.Recipe

// A planned case takes what is expected from the docs, and never from a verifier.
type planned struct {
	name string
	// want is "verified" with any of "completeness" and "time", or "refused", or "failed" or
	// "not-established" with the first finding as "reason@seq".
	want   string
	recipe recipe
	edits  edits
}

// edits has a change for some of the parts that package forge lists.
type edits map[string]edit

type edit func([]byte) []byte

func (p planned) outcome() conformance.Outcome {
	words := strings.Fields(p.want)
	switch words[0] {
	case "refused":
		return conformance.Outcome{Exit: 2}
	case "verified":
		return conformance.Outcome{Verdict: words[0], Proven: slices.Sorted(slices.Values(append(words[1:], "authenticity", "integrity")))}
	}
	o := conformance.Outcome{Exit: map[string]int{"failed": 1, "not-established": 3}[words[0]], Verdict: words[0]}
	if len(words) > 1 {
		reason, seq, _ := strings.Cut(words[1], "@")
		o.Reason, o.Seq = reason, Must(strconv.ParseUint(seq, 10, 64))
	}
	return o
}

func (p planned) build(keys *forge.Keys) (conformance.Inputs, map[string][]byte) {
	applied := map[string]bool{}
	p.recipe.Edit = func(part string, text []byte) []byte {
		if change, ok := p.edits[part]; ok {
			applied[part] = true
			return change(bytes.Clone(text))
		}
		return text
	}
	in, files := keys.Build(p.recipe)
	if len(applied) != len(p.edits) {
		panic(p.name + " edits a part that there is not")
	}
	return in, files
}

// sub replaces the first match of a pattern.
func sub(pattern, template string) edit {
	return func(text []byte) []byte {
		re := regexp.MustCompile(pattern)
		match := re.FindSubmatchIndex(text)
		if match == nil {
			panic(fmt.Sprintf("%s is not in %s", pattern, text))
		}
		return slices.Concat(text[:match[0]], re.Expand(nil, []byte(template), text, match), text[match[1]:])
	}
}

const simpleValue = `("[^"]*"|\[[^\]]*\]|[^,}]*)`

// set gives the first member of that name another value.
func set(name, value string) edit { return sub(`"`+name+`":`+simpleValue, `"`+name+`":`+value) }

func drop(name string) edit { return sub(`"`+name+`":`+simpleValue+`,`, "") }

// flip changes the first character of the first string at a member, within both hex and base64.
func flip(name string) edit { return flipAfter(`"` + name + `":\[?"`) }

func flipBefore(pattern string) edit { return flipAt(pattern, 0) }

func flipAfter(pattern string) edit { return flipAt(pattern, 1) }

func flipAt(pattern string, end int) edit {
	return func(text []byte) []byte {
		at := regexp.MustCompile(pattern).FindIndex(text)[end]
		text[at] = map[bool]byte{true: 'b', false: 'a'}[text[at] == 'a']
		return text
	}
}

func is(text string) edit { return func([]byte) []byte { return []byte(text) } }

func signedBy(keys ...string) edit { return is(`["` + strings.Join(keys, `","`) + `"]`) }

func then(changes ...edit) edit {
	return func(text []byte) []byte {
		for _, change := range changes {
			text = change(text)
		}
		return text
	}
}

func onlyOnce(change edit) edit {
	return func(text []byte) []byte {
		text, change = change(text), bytes.Clone
		return text
	}
}

func crlf(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }

func inUTF16(text []byte) []byte {
	out := []byte{0xff, 0xfe}
	for _, r := range string(text) {
		out = append(out, byte(r), byte(r>>8))
	}
	return out
}

type files = map[string][]byte

func without(names ...string) func(files) {
	return func(f files) {
		for _, name := range names {
			delete(f, name)
		}
	}
}

func with(name, text string) func(files) { return func(f files) { f[name] = []byte(text) } }

func moved(from, to string) func(files) {
	return func(f files) {
		before := maps.Clone(f)
		clear(f)
		for name, text := range before {
			f[strings.Replace(name, from, to, 1)] = text
		}
	}
}

// statingNoSalt changes the length of salt in a token's last RSA-PSS parameters, which nothing signs.
func statingNoSalt(meta []byte) []byte {
	token := regexp.MustCompile(`"token":"([^"]*)"`).FindSubmatch(meta)[1]
	der := Must(base64.StdEncoding.DecodeString(string(token)))
	der[bytes.LastIndex(der, []byte{0xa2, 3, 2, 1, 32})+4] = 0
	return bytes.Replace(meta, token, []byte(base64.StdEncoding.EncodeToString(der)), 1)
}
