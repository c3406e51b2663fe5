package hookconfig

import (
	"reflect"
	"testing"
)

// A missing function would show only when a hook has to block a call.
func TestEachInstallableClientHasAWholeDialect(t *testing.T) {
	optional := map[string]bool{"MergesFiles": true, "tomlBeside": true}
	for _, a := range Agents() {
		for field, value := range reflect.ValueOf(a.dialect).Fields() {
			if value.IsZero() && !optional[field.Name] {
				t.Errorf("the dialect of %s has no %s", a.Title, field.Name)
			}
		}
	}
}
