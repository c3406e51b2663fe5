package conformance_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

func TestMain(m *testing.M) { testhost.Main(m, nil) }

// An answer is what a verifier's command did.
type answer struct {
	Exit   int    `json:"exit"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func goVerify(args []string) answer {
	var stdout, stderr bytes.Buffer
	program := verifycmd.Program()
	program.SetArgs(args)
	program.SetOut(&stdout)
	program.SetErr(&stderr)
	return answer{command.Main(program), stdout.String(), stderr.String()}
}

// A node runs sdk/typescript/test/oracle.ts, which answers a request on each line.
type node struct {
	in  *jsontext.Encoder
	out *jsontext.Decoder
}

func startNode(t testing.TB) *node {
	sdk := filepath.Dir(NodeModules(t, "sdk/typescript"))
	DependOn("sdk/typescript")
	cmd := exec.CommandContext(t.Context(), Tool(t, "node"), "--import", "tsx", "test/oracle.ts")
	cmd.Dir, cmd.Stderr = sdk, os.Stderr
	n := &node{jsontext.NewEncoder(Must(cmd.StdinPipe())), jsontext.NewDecoder(Must(cmd.StdoutPipe()))}
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has ended it
	return n
}

func ask[T any](n *node, operation string, args ...any) (reply T) {
	Must(0, json.MarshalEncode(n.in, append([]any{operation}, args...)))
	Must(0, json.UnmarshalDecode(n.out, &reply))
	return reply
}

func (n *node) verify(args []string) answer { return ask[answer](n, "verify", args) }

// claims returns the headline, what is and is not proven, and the advice, as Go words them for a report.
func claims(stdout string) []string {
	var r verify.Report
	Must(0, json.Unmarshal([]byte(stdout), &r))
	headline, sections := explain.Outline(&r)
	lines := []string{headline}
	for _, s := range sections {
		if s.Title == explain.Proven || s.Title == explain.NotProven || s.Title == "What to do next" {
			lines = append(append(lines, s.Title), slices.Concat(s.Items...)...)
		}
	}
	return lines
}

// stable parses a report, without the sentences that are for people.
func (a answer) stable() (report map[string]any) {
	if a.Stdout == "" {
		return nil
	}
	Must(0, json.Unmarshal([]byte(a.Stdout), &report))
	if at, _ := time.Parse(time.RFC3339, fmt.Sprint(report["as_of"])); time.Since(at).Abs() < time.Hour {
		report["as_of"] = "now" // each reads the clock by itself
	}
	findings, _ := report["findings"].([]any)
	for _, f := range findings {
		delete(f.(map[string]any), "detail")
	}
	ranges, _ := report["ranges"].(map[string]any)
	for _, g := range ranges {
		if g := g.(map[string]any); g["time_doubt"] != nil {
			g["time_doubt"] = true
		}
	}
	return report
}

// gist is the exit code, the verdict and the first finding.
func (a answer) gist() string {
	report := a.stable()
	findings, _ := report["findings"].([]any)
	return fmt.Sprint(a.Exit, " ", report["verdict"], " ", findings[:min(len(findings), 1)])
}

// differ says where two answers differ, if they do.
func differ(goes, ts answer) string {
	if goes.gist() != ts.gist() {
		return fmt.Sprintf("VERDICT OR FIRST FINDING: Go has %s %s, and TypeScript %s %s",
			goes.gist(), strings.TrimSpace(goes.Stderr), ts.gist(), strings.TrimSpace(ts.Stderr))
	}
	a, b := goes.stable(), ts.stable()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))) {
		if !reflect.DeepEqual(a[name], b[name]) {
			return fmt.Sprintf("%s: Go has %.1500s, and TypeScript %.1500s", name, fmt.Sprint(a[name]), fmt.Sprint(b[name]))
		}
	}
	return ""
}
