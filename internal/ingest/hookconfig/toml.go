package hookconfig

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// A TOML is one of Codex's files of that kind. deedlog adds whole lines to it, each with a
// comment by which it finds them again, and changes no other byte. A line that it must replace
// is kept in that comment.
type TOML struct {
	stored
	text   string
	values table
	// loaded has the values as they were read.
	loaded table
}

type table = map[string]any

const (
	tomlMark = " # added by deedlog"
	// inPlaceOf comes before the user's own line, within the line that has replaced it.
	inPlaceOf = " # in place of: "
)

// LoadTOML reads a file. One that is missing has no settings.
func LoadTOML(path string) (*TOML, error) {
	file, err := readStored(path)
	if err != nil {
		return nil, err
	}
	t := &TOML{stored: file, text: string(file.before)}
	t.values, err = parseTOML(t.text)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	t.loaded = t.values
	return t, nil
}

func parseTOML(text string) (table, error) {
	values := table{}
	_, err := toml.Decode(text, &values)
	return values, err
}

// Edit returns the edits so far.
func (t *TOML) Edit() Edit {
	edit := Edit{stored: t.stored, after: []byte(t.text)}
	edit.recoded = false // Codex reads TOML with a byte order mark
	return edit
}

// KeepIfSame undoes the edits if they come to the settings that the file had. Lines that were dropped and added
// again may have moved.
func (t *TOML) KeepIfSame() {
	if reflect.DeepEqual(t.values, t.loaded) {
		t.text = string(t.before)
	}
}

// get returns the value under a path of keys, or nil.
func (t *TOML) get(keys ...string) any { return lookUp(t.values, keys...) }

func lookUp(value any, keys ...string) any {
	for _, key := range keys {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

func (t *TOML) newline() string {
	if strings.Contains(t.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// tomlValue writes a value on one line.
func tomlValue(value any) string {
	var items []string
	switch value := value.(type) {
	case string:
		return tomlString(value)
	case table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			written := key
			if !regexp.MustCompile(`^[\w-]+$`).MatchString(key) {
				written = tomlString(key)
			}
			items = append(items, written+" = "+tomlValue(value[key]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	case []string:
		for _, item := range value {
			items = append(items, tomlString(item))
		}
	case []any:
		for _, item := range value {
			items = append(items, tomlValue(item))
		}
	default:
		return fmt.Sprint(value)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// override sets a key at the top of the file, which may have it already.
func (t *TOML) override(key, value string) error {
	line := key + " = " + tomlString(value)
	// The key may stand in other tables too, or in a string. The parser is the judge of which text is right.
	candidates := []string{line + tomlMark + t.newline() + t.text}
	own := regexp.MustCompile(`(?m)^[ \t]*["']?` + key + `["']?[ \t]*=[^\r\n]*`)
	for _, at := range own.FindAllStringIndex(t.text, 10) {
		candidates = append(candidates, t.text[:at[0]]+line+inPlaceOf+t.text[at[0]:at[1]]+tomlMark+t.text[at[1]:])
	}
	for _, text := range candidates {
		values, err := parseTOML(text)
		if err == nil && values[key] == value {
			t.text, t.values = text, values
			return nil
		}
	}
	return fmt.Errorf("%s cannot be used: its %s cannot be replaced; write that on one line", t.Path, key)
}

// add gives a table a key that it lacks. value is in TOML.
func (t *TOML) add(name, key, value string) error {
	newline := t.newline()
	line := key + " = " + value + tomlMark + newline
	ended := t.text
	if ended != "" && !strings.HasSuffix(ended, "\n") {
		ended += newline
	}
	// The table may have a header, be missing, or be spelled with dotted keys. The
	// parser is the judge of which text is right.
	var candidates []string
	header := regexp.MustCompile(`(?m)^[ \t]*\[[ \t]*` + name + `[ \t]*\].*\n`)
	for _, at := range header.FindAllStringIndex(ended, 10) {
		candidates = append(candidates, ended[:at[1]]+line+ended[at[1]:])
	}
	dottedKey := regexp.MustCompile(`(?m)^[ \t]*` + name + `[ \t]*\.`)
	if dottedKey.MatchString(ended) {
		candidates = append(candidates, name+"."+line+ended)
	}
	// The parser would let a header follow an inline table, which Codex's does not.
	inline := regexp.MustCompile(`(?m)^[ \t]*` + name + `[ \t]*=`)
	if !inline.MatchString(ended) || t.get(name) == nil {
		candidates = append(candidates, ended+"["+name+"]"+tomlMark+newline+line)
	}
	for _, text := range candidates {
		values, err := parseTOML(text)
		if err == nil && lookUp(values, name, key) != nil {
			t.text, t.values = text, values
			return nil
		}
	}
	return fmt.Errorf("%s cannot be used: %s.%s cannot be added to it; "+
		"write its %[2]s as a table with the header [%[2]s]", t.Path, name, key)
}

// isOurs reports whether deedlog has added a key.
func (t *TOML) isOurs(key string) bool {
	return regexp.MustCompile(`(?m)^(\w+\.)?` + key + ` = .*` + tomlMark + `\r?$`).MatchString(t.text)
}

// DropOurs removes the lines that deedlog has added, and puts back those that it has replaced. A header stays if other
// keys have come under it.
func (t *TOML) DropOurs() {
	replaced := regexp.MustCompile(`(?m)^\w+ = "[^"\n]*"` + inPlaceOf + `(.*)` + tomlMark + `(\r?)$`)
	keys := regexp.MustCompile(`(?m)^[\w.]+ = .*` + tomlMark + `\r?(\n|\z)`)
	text := keys.ReplaceAllString(replaced.ReplaceAllString(t.text, "$1$2"), "")
	values, err := parseTOML(text)
	if err != nil {
		return
	}
	t.text, t.values = text, values
	headers := regexp.MustCompile(`(?m)^\[(\w+)\]` + tomlMark + `\r?(\n|\z)`)
	for _, header := range headers.FindAllStringSubmatch(text, -1) {
		want := maps.Clone(t.values)
		if reflect.DeepEqual(want[header[1]], table{}) {
			delete(want, header[1])
		}
		without := strings.Replace(t.text, header[0], "", 1)
		if values, err := parseTOML(without); err == nil && reflect.DeepEqual(values, want) {
			t.text, t.values = without, values
		}
	}
}
