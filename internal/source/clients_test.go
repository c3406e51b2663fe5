package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// Ledgers store these names.
func TestTheKindOfEachSource(t *testing.T) {
	for kind, want := range map[Kind]string{
		Hook:       "[claude-hook codex-hook copilot-hook opencode-hook gemini-hook cursor-hook]",
		Proxy:      "[mcp]",
		Telemetry:  "[claude-otel codex-otel gemini-otel otlp]",
		Transcript: "[claude-transcript codex-rollout copilot-transcript opencode-history gemini-transcript cursor-transcript]",
	} {
		Equal(t, fmt.Sprint(Names(kind)), want, "the names")
		for _, name := range Names(kind) {
			Equal(t, KindOf(name), kind, "the kind of "+name)
			Equal(t, IsLive(name), kind != Transcript, "whether "+name+" is live")
			Equal(t, slices.Contains(Live(), name), kind != Transcript, "whether "+name+" is listed as live")
			Equal(t, UserIsAccount("tok-4uqv7dkzm2ab/"+name), kind == Hook || kind == Proxy, "whether "+name+" names accounts")
		}
	}
	for _, name := range []string{"", "claude", "my-agent"} {
		Equal(t, KindOf(name), Unlisted, "the kind of "+name)
		Equal(t, IsLive(name), false, "whether "+name+" is live")
	}
}

func TestAClientIsFoundByItsName(t *testing.T) {
	Equal(t, fmt.Sprint(ClientNames()), "[claude codex copilot opencode gemini cursor]", "the names")
	for _, name := range ClientNames() {
		client, _ := Named(name)
		Equal(t, client.Hook, name+"-hook", "the hooks' source of "+name)
	}
	_, found := Named("")
	Equal(t, found, false, "whether no name is found")
}

// mayNameASource lists the files outside this folder that may name one client's source, and why.
var mayNameASource = map[string]string{
	"internal/cli/hook.go":                    "each client keeps other things from its hooks",
	"internal/ingest/unhooked/turn.go":        "Copilot CLI writes late, and Gemini CLI has a file for each subagent",
	"internal/ingest/worktree/worktree.go":    "Codex does not say when a command outlives its call",
	"internal/cli/demo/team/people.go":        "the demo's people use one client each",
	"internal/cli/demo/team/session.go":       "the demo sends what each client would",
	"internal/cli/runs.go":                    "its help has an example of --source",
	"internal/ingest/importer/reading.go":     "each client divides a session among its files in its own way",
	"internal/ingest/importer/amend.go":       "the first release read only two clients",
	"internal/ingest/importer/moved.go":       "it kept the telemetry of Gemini CLI under other sessions",
	"internal/ingest/importer/edits.go":       "Cursor rewrites its files, and Copilot CLI cuts its own back",
	"internal/ingest/importer/differences.go": "Codex rewrites its own files, which is no edit",
}

func TestOnlyTheTableAndTheReadersNameAClientsSource(t *testing.T) {
	const root = "../.."
	// A source is named by its text, or by its constant.
	spellings := map[string]bool{}
	ast.Inspect(parseGo("clients.go"), func(node ast.Node) bool {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			if name := stringOf(spec.Values[0]); isClientsSource(name) {
				spellings["source."+spec.Names[0].Name] = true
			}
		}
		return true
	})
	Equal(t, spellings["source.ClaudeHook"], true, "whether the table's constants were found")
	for _, name := range slices.Concat(Live(), Names(Transcript)) {
		if isClientsSource(name) {
			spellings[name] = true
		}
	}

	var found []string
	OK(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := filepath.ToSlash(Must(filepath.Rel(root, path)))
		if entry.IsDir() && (name == "internal/source" || name == "internal/testkit" || slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name())) {
			return filepath.SkipDir
		}
		isProduct := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
		if isProduct && spellsAny(parseGo(path), spellings) {
			found = append(found, name)
		}
		return nil
	}))
	slices.Sort(found)
	Equal(t, fmt.Sprint(found), fmt.Sprint(slices.Sorted(maps.Keys(mayNameASource))), "the files that name a client's source")
}

func isClientsSource(name string) bool {
	return KindOf(name) != Unlisted && name != MCP && name != OTLP && name != ModelGateway
}

func parseGo(path string) *ast.File {
	return Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution))
}

// stringOf returns the text of a string literal, and "" for anything else.
func stringOf(node ast.Node) string {
	if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		return literal.Value[1 : len(literal.Value)-1]
	}
	return ""
}

// spellsAny looks in a file's strings and qualified names, and not in its comments.
func spellsAny(file *ast.File, spellings map[string]bool) bool {
	for node := range ast.Preorder(file) {
		text := stringOf(node)
		if selector, ok := node.(*ast.SelectorExpr); ok {
			text = fmt.Sprint(selector.X) + "." + selector.Sel.Name
		}
		for spelling := range spellings {
			if strings.Contains(text, spelling) {
				return true
			}
		}
	}
	return false
}
