package page

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// functions are those that every template has.
func functions() template.FuncMap {
	return template.FuncMap{
		"link":     Link,
		"number":   func(n any) string { return usertext.Number(asCount(n)) },
		"count":    func(n any, one, many string) string { return usertext.Count(asCount(n), one, many) },
		"sentence": Sentence,
		"join":     strings.Join,
		"day":      func(t time.Time) string { return t.UTC().Format(time.DateOnly) },
		"minute":   Minute,
		"second":   func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"clock":    func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"byTimes":  byTimes,
		"prose":    prose,
		"version":  assetVersion,
	}
}

func asCount(n any) uint64 { return reflect.ValueOf(n).Convert(reflect.TypeFor[uint64]()).Uint() }

// Minute writes a time as the console does, in UTC.
func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

// A stretch is a part of a text, and the time that follows it.
type stretch struct{ Before, Time string }

var timePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d`) })

func byTimes(text string) (stretches []stretch) {
	from := 0
	for _, at := range timePattern().FindAllStringIndex(text, -1) {
		stretches = append(stretches, stretch{text[from:at[0]], text[at[0]:at[1]]})
		from = at[1]
	}
	return append(stretches, stretch{Before: text[from:]})
}

// Sentence gives a phrase, such as an error's text, a capital and a full stop.
func Sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	return strings.TrimSuffix(present.Capital(phrase), ".") + "."
}

// home is the link to the overview.
const home = "./"

// Link returns the link to a page. pairs are the names and values of its parameters, of which an empty or zero one is left out.
func Link(name string, pairs ...any) string { return linkTo(name, url.Values{}, pairs) }

// InTenant makes a link open only for a viewer in one tenant. A link from outside the console needs that,
// since every tenant numbers its events from 1, and a viewer in another would be shown some other call.
func InTenant(link, tenant string) string {
	link, fragment, hasFragment := strings.Cut(link, "#")
	name, query, _ := strings.Cut(link, "?")
	values, _ := url.ParseQuery(query) // which [Link] has encoded
	link = linkTo(name, values, []any{"tenant", tenant})
	if hasFragment {
		link += "#" + fragment
	}
	return link
}

func linkTo(name string, query url.Values, pairs []any) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		key := fmt.Sprint(pairs[i])
		query.Set(key, fmt.Sprint(pairs[i+1]))
		if reflect.ValueOf(pairs[i+1]).IsZero() {
			query.Del(key)
		}
	}
	for key := range query {
		if query.Get(key) == "" {
			query.Del(key)
		}
	}
	if name == "" {
		name = home
	}
	if len(query) == 0 {
		return name
	}
	return name + "?" + query.Encode()
}

// A phrase is a part of a sentence, which may be a command.
type phrase struct {
	Text   string
	IsCode bool
}

// prose splits a text at its backquotes, for the template "prose".
func prose(text string) (phrases []phrase) {
	for i, part := range strings.Split(text, "`") {
		phrases = append(phrases, phrase{Text: part, IsCode: i%2 == 1})
	}
	return phrases
}
