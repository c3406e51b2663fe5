package account

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestWhichToolsAnUnnamedMCPToolMayBe(t *testing.T) {
	for name, want := range map[string]bool{"mcp__calc__add": true, "calc-add": true, "bash": false, "Read": false} {
		Equal(t, sameTool(anyMCPTool, name), want, "whether it may be "+name)
	}
}
