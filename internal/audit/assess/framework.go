package assess

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/sys/usertoml"
)

// A Framework is a list of controls, each mapped to capabilities.
type Framework struct {
	ID    string `toml:"id"`
	Title string `toml:"title"`
	// Note says which of the framework's controls are here, and what else a reader should know.
	Note string `toml:"note"`
	// Catalog is the address of the framework's own OSCAL catalog, if it has one.
	Catalog string `toml:"catalog"`
	// Method is how the controls were mapped, in OSCAL's words.
	Method        string     `toml:"method"`
	RetentionDays int        `toml:"retention_days"`
	Controls      []*Control `toml:"control"`

	BuiltIn bool   `toml:"-"`
	File    []byte `toml:"-"`
	// SHA256 is of the framework as parsed, so that how its file was saved makes no difference.
	SHA256 format.Hash `toml:"-"`
}

// A Control is one requirement.
type Control struct {
	ID    string `toml:"id"`
	Label string `toml:"label"`
	Title string `toml:"title"`
	Asks  string `toml:"asks"`
	// Objective is the id of the catalog's part that a finding is about.
	Objective string `toml:"objective"`
	// Capabilities has first the one without which the others show nothing for this control.
	Capabilities []string `toml:"capabilities"`
	// Needs is what the control asks and no ledger shows. With it, a control is never satisfied.
	Needs string `toml:"needs"`
	// Limit is what even a satisfied control does not cover.
	Limit string `toml:"limit"`
}

// Limits on a user's framework.
const (
	MaxFile     = 1 << 20
	maxControls = 1500
)

//go:embed frameworks/*.toml
var builtIn embed.FS

// earlierEditions has the hashes of the built-in frameworks as earlier releases had them. Packages hold those files.
var earlierEditions = map[string][]string{
	"aiuc-1":      {"ff57c5c1d2f99b4816c9c4f409fcb079c5a1a80fe777d09328407aabb098592a"},
	"eu-ai-act":   {"65515933e7f51b4b21c557790266868824750fc27b9c53f71e0d4cf5e3a41f8d"},
	"iso-27001":   {"cddb58c5f600475e4b06c3af136b3ab88b04bfd18ee34109c63be27edb6458cd"},
	"iso-42001":   {"ce1bb60499d55653c78dec64d9b0d80fc38c3ed5628df0e5280606b078a21bfe"},
	"nist-800-53": {"f3b523d0a57b23fd5c77fcc9c6ac28a893fea1c6312f0ea93a92fbd9ed250fc8"},
	"soc2":        {"73061d15986e474fefd972ccaa986766b2c020d05f2cb849aa8c7e1528dd1944"},
}

// BuiltIn lists the ids of the frameworks that come with deedlog.
func BuiltIn() (ids []string) {
	entries, _ := builtIn.ReadDir("frameworks") // it is embedded
	for _, entry := range entries {
		ids = append(ids, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	return ids
}

// File returns a built-in framework's file, or nil.
func File(id string) []byte {
	file, _ := builtIn.ReadFile("frameworks/" + id + ".toml")
	return file
}

// Parse parses a framework's file, as people save it.
func Parse(file []byte) (*Framework, error) {
	text := usertext.Decode(file)
	f, err := parse(text)
	if err != nil {
		return nil, err
	}
	f.File = text
	if File(f.ID) == nil {
		f.Title += " (" + f.ID + ", a user's own mapping)" // whatever title it has borrowed
		return f, nil
	}
	original, err := parse(File(f.ID))
	if err != nil {
		return nil, err
	}
	if original.SHA256 != f.SHA256 && !slices.Contains(earlierEditions[f.ID], f.SHA256.String()) {
		return nil, fmt.Errorf("it differs from the built-in framework %s, and has that id; give it one of your own", f.ID)
	}
	f.BuiltIn = true
	return f, nil
}

func parse(text []byte) (*Framework, error) {
	f := &Framework{Method: "hybrid", RetentionDays: 184} // the longest six months
	if err := usertoml.Decode(text, f); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	f.SHA256 = sha256.Sum256(format.Encode(f))
	return f, nil
}

// check also tidies the framework's texts, and fills in its controls' defaults.
func (f *Framework) check() error {
	tidy(&f.Title, &f.Note)
	switch {
	case f.Title == "" || len(f.Controls) == 0:
		return errors.New("it needs a title, and at least one [[control]]")
	case len(f.Controls) > maxControls:
		return fmt.Errorf("it has %d controls, over the limit of 1,500", len(f.Controls))
	case f.Method != "human" && f.Method != "automation" && f.Method != "hybrid":
		return errors.New(`method must be "human", "automation" or "hybrid"`)
	case f.RetentionDays < 1 || f.RetentionDays > 36500:
		return errors.New("retention_days must be from 1 to 36500")
	case !isAddress(f.Catalog):
		return fmt.Errorf("the catalog %.80q is no URL or relative path; write a space as %%20", f.Catalog)
	}
	if err := format.CheckName("framework", f.ID); err != nil {
		return err
	}
	taken := map[string]bool{}
	for i, c := range f.Controls {
		if err := c.check(taken); err != nil {
			return fmt.Errorf("control %d (%.40s): %w", i+1, c.ID, err)
		}
	}
	if !slices.ContainsFunc(f.Controls, func(c *Control) bool { return len(c.Capabilities) > 0 }) {
		return errors.New("no control has capabilities, so there is nothing to map")
	}
	return nil
}

func isAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.String() == text && !strings.ContainsAny(text, " #")
}

var oscalID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w.-]{0,79}$`) })

func (c *Control) check(taken map[string]bool) error {
	tidy(&c.Label, &c.Title, &c.Asks, &c.Needs, &c.Limit)
	c.Label = cmp.Or(c.Label, c.ID)
	c.Objective = cmp.Or(c.Objective, c.ID+"_obj")
	for _, id := range []string{c.ID, c.Objective} {
		switch {
		case !oscalID().MatchString(id):
			return fmt.Errorf("OSCAL takes no id %.80q: start with a letter, "+
				"and go on with letters, digits, '.', '-' and '_', as in a.8.15", id)
		case taken[id]:
			return fmt.Errorf("the id %s is used twice", id)
		}
		taken[id] = true
	}
	for i, key := range c.Capabilities {
		if indexOf(key) < 0 || slices.Contains(c.Capabilities[:i], key) {
			return remedy.ListCapabilities.For(fmt.Errorf("%.40q is no capability, or is listed twice", key))
		}
	}
	if c.Title == "" {
		return errors.New("it needs a title")
	}
	return nil
}

// tidy makes each text one line that both a terminal and OSCAL take.
func tidy(texts ...*string) {
	for _, text := range texts {
		*text = usertext.Printable(strings.Join(strings.Fields(*text), " "))
	}
}

// Credit says who mapped the controls.
func (f *Framework) Credit() string {
	if f.BuiltIn {
		return "The choice of controls, their wording and their mapping to capabilities are model-labelled, " +
			"and come from no standards body."
	}
	return "The controls and their mapping to capabilities come from a file that deedlog's user supplied."
}
