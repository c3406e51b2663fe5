// Package configfile gives a command's flags their values from a TOML file. It knows no flag by name: a flag's type
// says what its key takes, and the placeholder in its help text says whether that is a path. So with the flags
//
//	--idle TIME  --tls-cert FILE  --gateway NAME=URL
//
// a file may have
//
//	idle = "10m"
//	tls-cert = "cert.pem"   # beside this file
//	gateway = { anthropic = "https://api.anthropic.com" }
package configfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/sys/usertoml"
)

// A File is a parsed settings file.
type File struct {
	path   string
	text   []byte
	keys   []string // in the file's order
	values map[string]any
	used   map[string]string // the key that has set each flag
}

// Parse parses the content of the file at path.
func Parse(path string, content []byte) (f *File, err error) {
	f = &File{path: path, text: usertext.Decode(content), used: map[string]string{}}
	f.keys, f.values, err = usertoml.DecodeAny(f.text)
	if err != nil {
		return nil, f.unusable(err)
	}
	return f, nil
}

// flagName lets a key have _ for -, as the keys of most TOML files do.
func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

// TakeTable keeps [File.Apply] from the table with a flag's name, which the caller reads itself.
// It returns the table's key, or "" if there is no such table.
func (f *File) TakeTable(name string) (key string) {
	i := slices.IndexFunc(f.keys, func(key string) bool {
		_, isTable := f.values[key].(map[string]any)
		return isTable && flagName(key) == name
	})
	if i < 0 {
		return ""
	}
	key = f.keys[i]
	f.keys = slices.Delete(f.keys, i, i+1)
	f.used[name] = key
	return key
}

// Apply sets each flag that the file names and the command line has not set.
func (f *File) Apply(flags *pflag.FlagSet) error {
	seen := map[string]bool{}
	for name := range f.used {
		seen[name] = true
	}
	for _, key := range f.keys {
		flag := flags.Lookup(flagName(key))
		switch {
		case flag == nil:
			return f.refuse(key, errUnknown)
		case seen[flag.Name]:
			return f.refuse(key, errors.New("is there twice, with - and with _"))
		}
		seen[flag.Name] = true
		if err := f.apply(key, flag, flags); err != nil {
			return f.refuse(key, err)
		}
	}
	return nil
}

var errUnknown = errors.New("is no setting\nEach key is the name of a flag, without the dashes in front")

func (f *File) apply(key string, flag *pflag.Flag, flags *pflag.FlagSet) error {
	folder, _ := filepath.Split(f.path)
	texts, err := textsFor(flag, f.values[key], folder)
	if err != nil {
		return err
	}
	if err := checkNoStrayKey(f.values[key], flags); err != nil {
		return err
	}
	if flag.Changed {
		return nil
	}
	if err := set(flag, texts); err != nil {
		return fmt.Errorf("cannot be used: %w", err)
	}
	f.used[flag.Name] = key
	return nil
}

// checkNoStrayKey finds a setting that was added at the end of the file, where TOML takes it for a part of the last table.
func checkNoStrayKey(value any, flags *pflag.FlagSet) error {
	table, _ := value.(map[string]any)
	for name := range table {
		if flags.Lookup(flagName(name)) != nil {
			return fmt.Errorf("has the setting %s in its table; move that above the first table", name)
		}
	}
	return nil
}

// set does not go through the flag set, whose errors quote the value. That may be a secret.
func set(flag *pflag.Flag, texts []string) error {
	flag.Changed = true
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.Replace(texts)
	}
	for _, text := range texts {
		if err := flag.Value.Set(text); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) refuse(key string, err error) error {
	return f.unusable(fmt.Errorf("line %d: %.80q %w", usertoml.Line(f.text, key), key, err))
}

func (f *File) unusable(err error) error {
	return fmt.Errorf("the settings file %s cannot be used: %w", f.path, err)
}

// Locate adds to an error that names flags where the file has set them.
func (f *File) Locate(err error) error {
	var told []string
	for _, word := range regexp.MustCompile(`--[a-z][a-z0-9-]*`).FindAllString(err.Error(), -1) {
		key, isSetHere := f.used[strings.TrimPrefix(word, "--")]
		if isSetHere && !slices.Contains(told, key) {
			told = append(told, key)
			err = fmt.Errorf("%w\n%s is set in line %d of %s", err, word, usertoml.Line(f.text, key), f.path)
		}
	}
	return err
}
