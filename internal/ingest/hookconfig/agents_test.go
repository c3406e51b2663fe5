package hookconfig

import (
	"reflect"
	"testing"
)

// A missing function would show only when a hook has to block a call.
func TestEachClientHasAWholeDialect(t *testing.T) {
	optional := map[string]bool{"tomlBeside": true, "localFile": true, "commands": true, "powerShellDenial": true}
	for _, a := range Agents() {
		parts := []any{a.dialect}
		if a.commands != nil {
			parts = append(parts, *a.commands)
		}
		for _, part := range parts {
			for field, value := range reflect.ValueOf(part).Fields() {
				if value.IsZero() && value.Kind() != reflect.Bool && !optional[field.Name] {
					t.Errorf("the dialect of %s has no %s", a.Title, field.Name)
				}
			}
		}
	}
}
