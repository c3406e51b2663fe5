package shape

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// eachProgram visits every program and subcommand, with the words that call it.
func eachProgram(visit func(words string, p *program)) {
	var walk func(string, *program)
	walk = func(words string, p *program) {
		visit(words, p)
		for _, name := range slices.Sorted(maps.Keys(p.subcommands)) {
			walk(words+" "+name, p.subcommands[name])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(entries())) {
		walk("'"+entries()[key].name+"'", entries()[key].program())
	}
}

// EveryCommand returns a script with each subcommand and option of the table.
func EveryCommand() string {
	var script strings.Builder
	eachProgram(func(words string, p *program) {
		script.WriteString(words + "\n")
		for _, name := range slices.Sorted(maps.Keys(p.options)) {
			script.WriteString(words + " '" + name + "'\n")
		}
	})
	return script.String()
}

func TestTheTableHasOnlyDeclaredRolesAndTraits(t *testing.T) {
	declared := string(Must(os.ReadFile("table.go")))
	count := 0
	eachProgram(func(words string, p *program) {
		count++
		roles := slices.Concat(p.operands.first, []role{p.operands.rest, p.operands.last})
		traits := slices.Clone(p.traits)
		for _, o := range p.options {
			roles, traits = append(roles, o.values...), append(traits, o.traits...)
		}
		for _, r := range roles {
			Equal(t, r == "" || strings.Contains(declared, ` role = "`+string(r)+`"`), true, words+" with the role "+string(r))
		}
		for _, name := range traits {
			Equal(t, strings.Contains(declared, ` trait = "`+string(name)+`"`), true, words+" with the trait "+string(name))
		}
	})
	Equal(t, count > 1000, true, "whether the table was read")
}

func TestEachAliasAndItsCmdletAreListed(t *testing.T) {
	for name := range strings.FieldsSeq(aliases) {
		Equal(t, IsListed(name), true, "whether the list has "+name)
	}
}
