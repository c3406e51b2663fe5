package format

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The members are found by reflection, so that a new one fails this test until EncodeStep has it.
func TestEncodeStepIsEncode(t *testing.T) {
	var step Step
	Equal(t, string(EncodeStep(step)), string(Encode(step)), "an empty step")
	for i, field := range reflect.VisibleFields(reflect.TypeFor[Step]()) {
		if field.Anonymous {
			continue
		}
		samples := map[reflect.Type]any{
			reflect.TypeFor[string]():          field.Name + " <é\n\u2028",
			reflect.TypeFor[uint64]():          uint64(i),
			reflect.TypeFor[bool]():            true,
			reflect.TypeFor[Hash]():            Hash{byte(i)},
			reflect.TypeFor[[]string]():        []string{"b", "a"},
			reflect.TypeFor[jsontext.Value]():  jsontext.Value(`{"z":1.0,"a":{}}`),
			reflect.TypeFor[map[string]Hash](): map[string]Hash{"output": {1}, "command": {2}, "input": {3}},
		}
		reflect.ValueOf(&step).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(samples[field.Type]))
		Equal(t, string(EncodeStep(step)), string(Encode(step)), "a step with the members up to "+field.Name)
	}
}
