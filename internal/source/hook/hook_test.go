package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestSpellingsOfADuration(t *testing.T) {
	for duration, want := range map[string]string{
		`12`: "12 <nil>", `12.0`: "12 <nil>", `"12"`: "12 <nil>", `11.6`: "12 <nil>",
		`null`: "<nil> <nil>", `"12 ms"`: "<nil> [duration_ms]", `-3`: "<nil> [duration_ms]",
	} {
		payload := `{"session_id":"s","hook_event_name":"PostToolUse","duration_ms":` + duration + `}`
		attrs := Read(strings.NewReader(payload), func(bool) {}).Observation(source.ClaudeHook).Steps[0].Attrs
		Equal(t, fmt.Sprint(attrs["duration_ms"], attrs["unreadable"]), want, "the duration and the mark of "+duration)
	}
}
