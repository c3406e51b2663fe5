package cli

import (
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source/hook"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestASlowHookBlamesOnlyALargePayload(t *testing.T) {
	for size, want := range map[int]string{1: "another process may hold", 9 << 20: "a payload of 9 MiB may need a longer --timeout"} {
		p := hook.Read(strings.NewReader(strings.Repeat("a", size)), func(bool) {})
		Equal(t, strings.HasPrefix(whySlow(&p), want), true, whySlow(&p))
	}
}
