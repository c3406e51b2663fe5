package forge

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
)

// A mutator changes one thing in a text, and notes what.
type mutator struct {
	*rand.Rand
	// seen has the values that each member has anywhere in the honest evidence, for splices.
	seen map[string][]any
	log  []string
}

func pick[T any](m *mutator, from ...T) T { return from[m.IntN(len(from))] }

func pickKey[V any](m *mutator, from map[string]V) string {
	return pick(m, slices.Sorted(maps.Keys(from))...)
}

func (m *mutator) chance(percent int) bool { return m.IntN(100) < percent }

func (m *mutator) notef(text string, args ...any) { m.log = append(m.log, fmt.Sprintf(text, args...)) }

func (m *mutator) learn(name string, v any) {
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			m.learn(key, v[key])
		}
	case []any:
		for _, element := range v {
			m.learn(name+"[]", element)
		}
	}
	m.seen[name] = append(m.seen[name], v)
}

// text mostly changes a value and keeps the JSON canonical, since broken bytes reach only the parser.
func (m *mutator) text(part string, text []byte) []byte {
	m.notef("in %q", part)
	var v any
	switch {
	case strings.HasPrefix(part, "keys "):
		keys := []string{}
		for range pick(m, 0, 1, 1, 1, 2, 3, 4) {
			keys = append(keys, pick(m, keyNames...))
		}
		m.notef("%v", keys)
		return format.Encode(keys)
	case json.Unmarshal(text, &v) == nil && m.chance(80):
		return append(format.Encode(m.value("", v)), text[len(bytes.TrimRight(text, "\n")):]...)
	case bytes.Count(text, []byte("\n")) > 1 && !strings.HasSuffix(part, ".zip") && m.chance(50):
		return []byte(m.lines(string(text)))
	}
	return m.bytes(text)
}

func (m *mutator) value(name string, v any) any {
	switch v := v.(type) {
	case map[string]any:
		if len(v) > 0 && m.chance(97) {
			return m.object(v)
		}
	case []any:
		if len(v) > 0 && m.chance(90) {
			return m.array(name, v)
		}
	}
	if known := m.seen[name]; known != nil && m.chance(30) {
		m.notef("spliced")
		return pick(m, known...)
	}
	switch v := v.(type) {
	case string:
		if m.chance(85) {
			return strings.ToValidUTF8(m.string(v), "?")
		}
	case float64:
		const twoDays = 2 * 86400
		to := pick(m, v+1, v+1, v-1, v-1, v+2, v+300, v-301, v+twoDays, v-twoDays, 0, -1, v+0.5, 1<<32+v, 1<<53, 1<<53+2, 1e21)
		if m.chance(90) {
			m.notef("%v becomes %v", v, to)
			return to
		}
	case bool:
		m.notef("negated")
		return !v
	}
	other := pick[any](m, nil, nil, true, 0.0, 1.0, "", "1", []any{}, []any{v}, map[string]any{})
	m.notef("becomes %.40s", format.Encode(other))
	return other
}

func (m *mutator) object(v map[string]any) any {
	v = maps.Clone(v)
	key := pickKey(m, v)
	switch m.IntN(14) {
	case 0:
		m.notef("%s dropped", key)
		delete(v, key)
	case 1:
		seen := pickKey(m, m.seen)
		optional := pick(m, "previous", "erased_by", "packaged", "required", "cover")
		added := pick(m, "approved", "__proto__", "toString", strings.ToUpper(key), seen, optional)
		v[added] = pick(m, slices.Concat(m.seen[added], []any{true, nil, 1.0})...)
		m.notef("%s added as %.40s", added, format.Encode(v[added]))
	default:
		m.notef("at %s", key)
		v[key] = m.value(key, v[key])
	}
	return v
}

func (m *mutator) array(name string, v []any) any {
	if m.chance(35) {
		return rearrange(m, v)
	}
	v = slices.Clone(v)
	i := m.IntN(len(v))
	m.notef("at %d", i)
	v[i] = m.value(name+"[]", v[i])
	return v
}

func rearrange[T any](m *mutator, list []T) []T {
	list = slices.Clone(list)
	i, j := m.IntN(len(list)), m.IntN(len(list))
	how := pick(m, "dropped", "dropped", "doubled", "swapped", "cut from")
	m.notef("%s %d", how, i)
	switch how {
	case "dropped":
		return slices.Delete(list, i, i+1)
	case "doubled":
		return slices.Insert(list, j, list[i])
	case "swapped":
		list[i], list[j] = list[j], list[i]
		return list
	}
	return list[:i]
}

func (m *mutator) lines(text string) string {
	lines := slices.Collect(strings.Lines(text))
	if m.chance(50) {
		return strings.Join(rearrange(m, lines), "")
	}
	i := m.IntN(len(lines))
	m.notef("in line %d", i+1)
	lines[i] = m.string(strings.TrimSuffix(lines[i], "\n")) + "\n"
	return strings.Join(lines, "")
}

func (m *mutator) string(s string) string {
	raw, err := base64.StdEncoding.DecodeString(s)
	switch {
	case strings.Contains(s, "\n") && m.chance(90):
		return m.lines(s)
	case err == nil && len(s) > 64 && m.chance(70):
		return base64.StdEncoding.EncodeToString(m.bytes(raw))
	case s != "" && m.chance(65):
		i := m.IntN(len(s))
		alphabet := pick(m, "0123456789abcdef", "0123456789", "0123456789", "AQgwZ+/=-_ .")
		to := s[:i] + string(pick(m, []byte(alphabet)...)) + s[i+1:]
		m.notef("byte %d becomes %q", i, to[i])
		return to
	}
	word := pick(m, meaningfulWords...)
	to := pick(m, "", s+"0", "0"+s, s+" ", s+"\n", s+"\x00", s+"😀", strings.ToUpper(s), s[:len(s)/2], strings.TrimRight(s, "="), word)
	m.notef("becomes %.40q", to)
	return to
}

// meaningfulWords are special to JavaScript, to the verifier, or to a recipe.
var meaningfulWords = []string{
	"__proto__", "constructor",
	"run.open", "run.seal", "run.other",
	"audit.heartbeat", "audit.erasure", "audit.anchor", "audit.key_rotation", "audit.key_loss", "audit.other",
	"rsa", "not-yet", "any-use",
}

// respellings keep or nearly keep a value, in ways on which JSON parsers differ.
var respellings = []struct{ old, with string }{
	// Layout, and a name that comes twice.
	{`":`, `": `}, {`,`, ",\n"}, {"\n", "\r\n"}, {"\n", ""}, {"\n", "\n\n"},
	{`{`, "\ufeff{"}, {`}`, `,}`}, {`{`, `{"a":1,"\u0061":1,`},
	// Strings.
	{`a`, `\u0061`}, {`/`, `\/`}, {`":"`, `":"\ud800`}, {`":"`, `":"\ud83d\ude00`}, {`":"`, "\":\"\xc0\xaf"}, {`":"`, "\":\"\t"},
	// Numbers.
	{`,"`, `.0,"`}, {`,"`, `e0,"`}, {`:0`, `:-0`}, {`:1`, `:01`}, {`:1`, `:1e400`}, {`:2`, `:9007199254740993`},
	// Depth.
	{`{`, `{"deep":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + ","},
}

func (m *mutator) bytes(text []byte) []byte {
	if len(text) == 0 {
		return []byte("\n")
	}
	text = bytes.Clone(text)
	i := m.IntN(len(text))
	respelling := pick(m, respellings...)
	old, with := []byte(respelling.old), []byte(respelling.with)
	switch {
	case m.chance(50) && bytes.Contains(text, old):
		if m.chance(20) || !bytes.Contains(text[i:], old) {
			i = 0
		}
		m.notef("%q becomes %.40q after byte %d", old, with, i)
		return slices.Concat(text[:i], bytes.Replace(text[i:], old, with, 1))
	case m.chance(70):
		bit := m.IntN(8)
		m.notef("bit %d of byte %d flipped", bit, i)
		text[i] ^= 1 << bit
		return text
	}
	return rearrange(m, text)
}

// files removes, renames or adds one file.
func (m *mutator) files(files map[string][]byte) {
	name := pickKey(m, files)
	base := name[strings.LastIndex(name, "/")+1:]
	renamed := func(old, with string) string { return strings.Replace(name, old, with, 1) }
	to := pick(m,
		renamed("acme", "beta"), renamed("0000000000", "0000000001"), name+".bak", "old/"+name,
		renamed(base, "."+base), renamed(base, "copy-"+base), renamed("seg-0", "seg-"), ".hidden/"+base, "a/b/c/d/e/"+base,
		"oscal/more.json", format.PackageReport, format.PackageManifest, "Thumbs.db", pickKey(m, files),
	)
	text := files[name]
	how := pick(m, "removed", "moved", "copied")
	m.notef("%s %s (to %s)", name, how, to)
	if how != "copied" && len(files) > 1 {
		delete(files, name)
	}
	if how != "removed" {
		files[to] = text
	}
}
