package forward

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// OCSF is published as the source of its schema, which is no JSON Schema. This file checks events against that source.

type definition struct {
	Name, Caption, Extends, Category string
	UID                              int
	// Attributes also has "$include".
	Attributes  map[string]any
	Constraints map[string][]string
}

type attribute struct {
	Type, Requirement, Sibling, Profile string
	IsArray                             bool `json:"is_array"`
	Enum                                map[string]struct{ Caption string }
	Deprecated                          any `json:"@deprecated"`
}

type schema struct {
	version                    string
	classes, objects, profiles map[string]definition
	dictionary                 struct {
		Attributes map[string]any
		Types      struct{ Attributes map[string]attribute }
	}
	categories struct{ Attributes map[string]definition }
}

// merge adds what a definition says to what is known, as OCSF's inheritance does.
func merge(text []byte, into any) {
	if err := json.Unmarshal(text, into, json.MatchCaseInsensitiveNames(true)); err != nil {
		panic(err)
	}
}

func loadSchema(t *testing.T) *schema {
	dir := Shared(t, "standards/ocsf")
	definitions := func(patterns ...string) map[string]definition {
		all := map[string]definition{}
		for _, pattern := range patterns {
			for _, file := range Must(filepath.Glob(filepath.Join(dir, pattern))) {
				var d definition
				merge(Must(os.ReadFile(file)), &d)
				all[d.Name] = d
			}
		}
		return all
	}
	s := &schema{version: SharedJSON[map[string]string](t, "standards/ocsf/version.json")["version"]}
	s.classes = definitions("events/*.json", "events/*/*.json")
	s.objects = definitions("objects/*.json")
	s.profiles = definitions("profiles/*.json")
	merge(Must(os.ReadFile(filepath.Join(dir, "dictionary.json"))), &s.dictionary)
	merge(Must(os.ReadFile(filepath.Join(dir, "categories.json"))), &s.categories)
	return s
}

// resolve returns a definition's attributes, with what it inherits and those of the profiles that are in use.
func (s *schema) resolve(among map[string]definition, name string, profiles []any) (all map[string]*attribute, resolved definition) {
	d := among[name]
	all = map[string]*attribute{}
	if d.Extends != "" {
		all, resolved = s.resolve(among, d.Extends, profiles)
	}
	add := func(attributes map[string]any) {
		for name, said := range attributes {
			if name == "$include" {
				continue
			}
			if all[name] == nil {
				all[name] = new(attribute)
				merge(Must(json.Marshal(s.dictionary.Attributes[name])), all[name])
			}
			merge(Must(json.Marshal(said)), all[name])
		}
	}
	includes, _ := d.Attributes["$include"].([]any)
	for _, file := range includes {
		if profile := strings.TrimSuffix(filepath.Base(file.(string)), ".json"); slices.Contains(profiles, any(profile)) {
			add(s.profiles[profile].Attributes)
		}
	}
	add(d.Attributes)
	if d.Category == "" {
		d.Category = resolved.Category
	}
	if d.Constraints == nil {
		d.Constraints = resolved.Constraints
	}
	return all, d
}

// faultsOf returns what is wrong with an event.
func (s *schema) faultsOf(event map[string]any) (faults []string) {
	metadata, _ := event["metadata"].(map[string]any)
	profiles, _ := metadata["profiles"].([]any)
	for name, class := range s.classes {
		if class.Caption != event["class_name"] {
			continue
		}
		attributes, class := s.resolve(s.classes, name, profiles)
		category := s.categories.Attributes[class.Category]
		classUID := float64(1000*category.UID + class.UID)
		activity, _ := event["activity_id"].(float64)
		wanted := map[string]any{"category_uid": float64(category.UID), "class_uid": classUID, "type_uid": 100*classUID + activity}
		if category.UID != 0 {
			wanted["category_name"] = category.Caption
		}
		for member, want := range wanted {
			attributes[member].Enum = nil
			if event[member] != want {
				faults = append(faults, fmt.Sprintf("%s is not %v", member, want))
			}
		}
		if metadata["version"] != s.version {
			faults = append(faults, "the version is not "+s.version)
		}
		return append(faults, s.faultsOfObject("", event, attributes, class, profiles)...)
	}
	return []string{"there is no such class"}
}

func (s *schema) faultsOfObject(at string, object map[string]any, all map[string]*attribute, d definition, profiles []any) (faults []string) {
	for name, a := range all {
		if a.Requirement == "required" && object[name] == nil {
			faults = append(faults, at+name+" is missing")
		}
	}
	has := func(name string) bool { return object[name] != nil }
	if names := d.Constraints["at_least_one"]; names != nil && !slices.ContainsFunc(names, has) {
		faults = append(faults, fmt.Sprint(at, " has none of ", names))
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		a := all[name]
		if a == nil || a.Deprecated != nil {
			faults = append(faults, at+name+" is unknown")
			continue
		}
		values, isArray := object[name].([]any)
		if isArray != a.IsArray {
			faults = append(faults, at+name+" must be an array, or must not")
		}
		if !isArray {
			values = []any{object[name]}
		}
		for _, value := range values {
			faults = append(faults, s.faultsOfValue(at+name, value, a.Type, profiles)...)
			member, isMember := a.Enum[fmt.Sprint(value)]
			isMisnamed := has(a.Sibling) && value != 99.0 && object[a.Sibling] != member.Caption
			if a.Enum != nil && (!isMember || isMisnamed) {
				faults = append(faults, at+name+" is not in its enumeration under that name")
			}
		}
	}
	return faults
}

func (s *schema) faultsOfValue(at string, value any, typ string, profiles []any) []string {
	if base := s.dictionary.Types.Attributes[typ].Type; base != "" {
		typ = base
	}
	var fits bool
	switch value := value.(type) {
	case string:
		fits = typ == "string_t"
	case bool:
		fits = typ == "boolean_t"
	case float64:
		fits = value == math.Trunc(value) && (typ == "integer_t" || typ == "long_t")
	case map[string]any:
		_, fits = s.objects[typ]
		if fits && typ != "object" {
			attributes, d := s.resolve(s.objects, typ, profiles)
			return s.faultsOfObject(at+".", value, attributes, d, profiles)
		}
	}
	if !fits {
		return []string{at + " is no " + typ}
	}
	return nil
}
