package configfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// textsFor returns what a command line would give a flag, once or several times, for a value of the file.
// folder is the file's, and is empty or ends with a separator.
func textsFor(flag *pflag.Flag, value any, folder string) ([]string, error) {
	placeholder, _ := pflag.UnquoteUsage(flag)
	kind, items, err := itemsOf(flag, placeholder, value)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if err := checkType(kind, item); err != nil {
			return nil, err
		}
		texts[i], err = resolve(placeholder, fmt.Sprint(item), folder)
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// itemsOf spreads the list or the table of a flag that may be repeated. It also returns pflag's name for an item's type.
func itemsOf(flag *pflag.Flag, placeholder string, value any) (kind string, items []any, err error) {
	kind = strings.TrimSuffix(strings.TrimSuffix(flag.Value.Type(), "Array"), "Slice")
	mayRepeat := kind != flag.Value.Type()
	list, isList := value.([]any)
	table, isTable := value.(map[string]any)
	switch {
	case mayRepeat && isList:
		return kind, list, nil
	case mayRepeat && isTable && strings.Contains(placeholder, "="):
		items, err = pairsOf(table)
		return kind, items, err
	}
	return kind, []any{value}, nil
}

func pairsOf(table map[string]any) (pairs []any, err error) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		switch table[name].(type) {
		case string, int64, float64:
			pairs = append(pairs, fmt.Sprint(name, "=", table[name]))
		default:
			return nil, fmt.Errorf("must give each name one value, and gives %.80q %s", name, describe(table[name]))
		}
	}
	return pairs, nil
}

func checkType(kind string, value any) error {
	text, isText := value.(string)
	_, isBool := value.(bool)
	_, isWhole := value.(int64)
	_, isFraction := value.(float64)
	fits, wanted := isText, "text in quotes"
	switch strings.TrimRight(kind, "123468") {
	case "string":
	case "bool":
		fits, wanted = isBool, "true or false"
	case "int", "uint":
		fits, wanted = isWhole, "a whole number"
	case "float":
		fits, wanted = isWhole || isFraction, "a number"
	case "duration":
		wanted = `a time such as "90s", "10m" or "24h"`
		if _, err := time.ParseDuration(text); isText && err != nil {
			return errors.New("must be " + wanted)
		}
	default: // a type of the command's own, which checks the text
		fits = isText || isWhole || isFraction
	}
	if !fits {
		return fmt.Errorf("must be %s, and is %s", wanted, describe(value))
	}
	return nil
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return "text in quotes"
	case int64:
		return "a number"
	case float64:
		return "a number with a fraction"
	case bool:
		return "true or false"
	case time.Time:
		return "a date or a time of day"
	case map[string]any:
		return "a table"
	}
	return "a list"
}

// resolve makes a relative path in a flag's text start at folder.
func resolve(placeholder, text, folder string) (string, error) {
	name, path := "", text
	if _, ofValue, isPair := strings.Cut(placeholder, "="); isPair {
		placeholder = ofValue
		end := strings.Index(text, "=") + 1
		name, path = text[:end], text[end:]
	}
	isPlaceOnDisk := placeholder == "PLACE" && !strings.Contains(path, "://")
	isPath := isPlaceOnDisk || slices.Contains([]string{"FILE", "FOLDER", "PATH", "PEM"}, placeholder)
	switch {
	case !isPath, strings.TrimSpace(path) == "", filepath.IsAbs(path), os.IsPathSeparator(path[0]):
		return text, nil
	case path[0] == '~' || path[0] == '$':
		return "", fmt.Errorf("starts with %c, which only a shell expands; write out the path", path[0])
	}
	return name + folder + path, nil // Join would take link/.. for the folder of the link
}
