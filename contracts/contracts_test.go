package contracts

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	. "github.com/deedlog/deedlog/internal/testkit"
)

var update = flag.Bool("update", false, "write DeedlogAnchor.json")

func TestTheCodeIsWhatTheSourceCompilesTo(t *testing.T) {
	var input map[string]any
	OK(t, json.Unmarshal(Must(os.ReadFile("solc.json")), &input))
	input["sources"] = map[string]any{"DeedlogAnchor.sol": map[string]string{"content": string(Must(os.ReadFile("DeedlogAnchor.sol")))}}
	solc := exec.CommandContext(t.Context(), Tool(t, "solcjs"), "--standard-json")
	solc.Stdin = bytes.NewReader(Must(json.Marshal(input)))
	printed := Must(solc.Output())
	var out struct {
		Errors    []jsontext.Value          `json:"errors"`
		Contracts map[string]jsontext.Value `json:"contracts"`
	}
	OK(t, json.Unmarshal(printed[bytes.IndexByte(printed, '{'):], &out)) // after a notice
	if len(out.Errors) > 0 {
		t.Fatalf("solc has errors or warnings: %s", out.Errors)
	}
	compiled := out.Contracts["DeedlogAnchor.sol"]
	OK(t, compiled.Indent(jsontext.WithIndent(" ")))
	if compiled = append(compiled, '\n'); *update {
		OK(t, os.WriteFile("DeedlogAnchor.json", compiled, 0o666))
	} else {
		Equal(t, string(compiled) == DeedlogAnchor, true, "DeedlogAnchor.json is up to date")
	}
}
