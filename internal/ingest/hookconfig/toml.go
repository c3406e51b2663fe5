package hookconfig

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

// A TOML is one of Codex's files of that kind. deedlog adds whole lines to it, each with a
// comment by which it finds them again, and changes no other byte.
type TOML struct {
	stored
	text   string
	values table
}

type table = map[string]any

const tomlMark = " # added by deedlog"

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

// get returns the value under a path of keys, or nil.
func (t *TOML) get(keys ...string) any { return lookUp(t.values, keys...) }

func lookUp(value any, keys ...string) any {
	for _, key := range keys {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

// add gives a table a key that it lacks. value is in TOML.
func (t *TOML) add(name, key, value string) error {
	newline := "\n"
	if strings.Contains(t.text, "\r\n") {
		newline = "\r\n"
	}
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

// DropOurs removes the lines that deedlog has added. A header stays if other keys have come under it.
func (t *TOML) DropOurs() {
	keys := regexp.MustCompile(`(?m)^[\w.]+ = .*` + tomlMark + `\r?(\n|\z)`)
	text := keys.ReplaceAllString(t.text, "")
	values, err := parseTOML(text)
	if err != nil {
		return
	}
	t.text, t.values = text, values
	headers := regexp.MustCompile(`(?m)^\[(\w+)\]` + tomlMark + `\r?(\n|\z)`)
	for _, header := range headers.FindAllStringSubmatch(text, -1) {
		if reflect.DeepEqual(t.get(header[1]), table{}) {
			t.text = strings.Replace(t.text, header[0], "", 1)
			delete(t.values, header[1])
		}
	}
}
