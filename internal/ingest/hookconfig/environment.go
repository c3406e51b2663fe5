package hookconfig

import (
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/source"
)

// A Variable is one that Claude Code would see, and where it is set.
type Variable struct{ Value, Where string }

// An Environment has such variables by name.
type Environment map[string]Variable

// EnvironmentOf returns this process's variables, under those in the "env" of settings.
// Later files outrank earlier ones. A file's headers helper counts as a variable.
func EnvironmentOf(files ...*File) Environment {
	env := Environment{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = Variable{value, thisProcess}
	}
	for _, f := range files {
		for name, value := range f.variables() {
			env[name] = Variable{value, f.Path}
		}
	}
	return env
}

const thisProcess = "your environment"

func (f *File) variables() map[string]string {
	variables := map[string]string{}
	if env, ok := valueOf(member(f.root(), "env")).(*hujson.Object); ok {
		for _, m := range env.Members {
			variables[nameOf(m)] = textOf(m.Value)
		}
	}
	if helper := member(f.root(), headersHelper); helper != nil {
		variables[headersHelper] = textOf(*helper)
	}
	return variables
}

// textOf returns a string's own text, and any other value as it is written.
func textOf(value hujson.Value) string {
	if value.Value.Kind() == '"' {
		return source.As[string](value.Pack())
	}
	return strings.TrimSpace(string(value.Pack()))
}

// IsOn reads a switch as Claude Code does.
func (env Environment) IsOn(name string) bool {
	value := strings.ToLower(strings.TrimSpace(env[name].Value))
	return slices.Contains([]string{"1", "true", "yes", "on"}, value)
}

// Says names a variable and where it is set.
func (env Environment) Says(name string) string { return env[name].Where + " sets " + name }
