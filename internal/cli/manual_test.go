package cli

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// The manual's pages are run in a shell, and must show what their commands print.
func TestTheManualShowsRealOutput(t *testing.T) {
	const (
		nothing    = ""
		transcript = `mkdir -p .claude/projects; cp "$checkout/docs/examples/session.jsonl" .claude/projects;`
		ledger     = transcript + `deedlog init --name example; deedlog import .claude/projects --user ana@example.com;
			deedlog trust > trust.json`
	)
	for page, before := range map[string]string{
		"README.md":                           `mkdir docs; cp -R "$checkout/docs/examples" docs`,
		"docs/tutorial.md":                    nothing,
		"docs/guides/record-agents.md":        transcript,
		"docs/guides/investigate.md":          ledger,
		"docs/guides/prove-one-run.md":        ledger,
		"docs/guides/erase-and-hold.md":       ledger,
		"docs/guides/keep-and-delete.md":      ledger,
		"docs/guides/manage-keys.md":          ledger,
		"docs/guides/back-up-and-restore.md":  ledger,
		"docs/guides/verify-as-an-auditor.md": `cp "$checkout"/conformance/cases/recorded/package/* .`,
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			if page == "docs/tutorial.md" {
				Tool(t, "sed")
				Tool(t, "git")
			}
			t.Parallel()
			h := testhost.New(t)
			h.Home = Must(filepath.EvalSymlinks(h.Home))
			h.Exits(0, h.With("checkout="+InCheckout(".")).Command("sh", "-ec", before))

			examples := examplesOf(t, page)
			for i, output := range runExamples(t, h, examples) {
				if !shows(examples[i].shown, output) {
					t.Errorf("$ %sprinted:\n%s\nand the page shows:\n%s", examples[i].command, output, examples[i].shown)
				}
			}
		})
	}
}

// The five commands of `deedlog --help` on real transcripts, and then those of the guide to capsules.
func TestTheManualOnRealTranscripts(t *testing.T) {
	h := testhost.New(t)
	OK(t, os.CopyFS(h.Path(".claude/projects"), os.DirFS(Shared(t, "agents/claude-transcripts"))))
	out, err := h.Command("sh", "-ec", new(globals).root().Example).CombinedOutput()
	Equal(t, err, nil, string(out))
	for _, want := range []string{"12 prompts, 40 model calls, 29 tool calls, 29 tool results", "VERIFIED"} {
		Equal(t, strings.Contains(string(out), want), true, want+" is in "+string(out))
	}
	h.Exits(3, h.Command("deedlog-verify", "evidence"))
	runExamples(t, h, examplesOf(t, "docs/guides/prove-one-run.md"))
}

func TestWhatTheManualMayLeaveOut(t *testing.T) {
	const output = "event 7  at 2026-06-02T10:00:00Z\nVERIFIED\nlast\n"
	for shown, want := range map[string]bool{
		"event 7 at 2027-01-01T00:00:09Z\nVERIFIED\nlast\n": true,
		"...\nVERIFIED\n...\nlast\n...\n":                   true,
		"event 8 at 2026-06-02T10:00:00Z\n...\n":            false,
		"...\nFAILED\n...\n":                                false,
		"...\nVERIFIED\n":                                   false,
		"...\nlast\n...\nVERIFIED\n":                        false,
		"":                                                  false,
	} {
		Equal(t, shows(shown, output), want, "whether the output fits "+shown)
	}
}

// An example is a command on a page, and the output that the page shows for it.
type example struct{ command, shown string }

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
)

func examplesOf(t *testing.T, page string) (examples []example) {
	text := string(Must(os.ReadFile(filepath.Join("../..", page))))
	for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
		for _, part := range prompt.Split(block[1], -1)[1:] {
			end := "\n"
			if strings.Contains(part, "<<'EOF'\n") {
				end = "\nEOF\n"
			}
			command, shown, _ := strings.Cut(part, end)
			examples = append(examples, example{command + end, shown})
		}
	}
	Equal(t, len(examples) > 0, true, "whether "+page+" has examples")
	return examples
}

// runExamples runs the commands in one shell, and returns what each printed, with the manual's names for the
// account, the host and the home folder. A command must succeed unless the next one shows its exit code.
func runExamples(t *testing.T, h testhost.Host, examples []example) (outputs []string) {
	var script strings.Builder
	for _, e := range examples {
		// A NUL ends the output, and another its exit code, which is then restored for `echo $?`.
		fmt.Fprintf(&script, "%scode=$?; printf '\\0%%s\\0' $code; (exit $code)\n", e.command)
	}
	h.Temp = t.TempDir()
	out, err := h.Command("sh", "-c", script.String()).CombinedOutput()
	Equal(t, err, nil, string(out))
	name := Must(user.Current()).Username
	account := name + " on " + Must(os.Hostname())
	asAna := strings.NewReplacer(h.Home, "/home/ana", account, "ana on laptop", "  "+name+"  ", "  ana  ", "by "+name+" (", "by ana (")
	parts := strings.Split(asAna.Replace(string(out)), "\x00")
	Equal(t, len(parts)/2, len(examples), "the commands that ran")

	for i, e := range examples {
		output, code := parts[2*i], parts[2*i+1]
		codeIsShown := i+1 < len(examples) && examples[i+1].command == "echo $?\n"
		if !codeIsShown {
			Equal(t, code, "0", "the exit code of "+e.command+output)
		}
		outputs = append(outputs, output)
	}
	return outputs
}

var (
	// varying matches times, hashes, key ids and public keys.
	varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\dZ?)?|\b[0-9a-f]{16,}\b|[A-Za-z0-9+/]{43}=`)
	spaces  = regexp.MustCompile(` +`)
)

// shows says whether the output is what a page shows, where a line "..." stands for any lines.
func shows(shown, output string) bool {
	steady := func(text string) string {
		return spaces.ReplaceAllString(varying.ReplaceAllString(text, "*"), " ")
	}
	var pattern strings.Builder
	for line := range strings.Lines(steady(shown)) {
		if line == "...\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(steady(output))
}
