package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

func TestCursorGetsTheAnswersThatItsDocumentationAsksFor(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	const start = `{"conversation_id":"s","cursor_version":"3.1.0","workspace_roots":["/srv/app"],"hook_event_name":`
	const call = start + `"preToolUse","tool_name":"Shell","tool_use_id":"c","tool_input":{"command":"rm a"}}`
	Equal(t, h.Feed(call).Run("hook", "cursor"), testhost.Result{Stdout: `{"permission":"allow"}` + "\n"}, "the answer to a call")
	Equal(t, h.Feed(start+`"stop"}`).Run("hook", "cursor"), testhost.Result{}, "the answer to the end of a turn")
	// It runs the hooks of Claude Code too.
	Equal(t, h.Feed(call).Run("hook", "claude"), testhost.Result{}, "the answer of Claude Code's hook")
	calls := h.OK("calls", "--json")
	Equal(t, strings.Count(calls, "\n"), 1, "the number of calls")
	Has(t, calls, `"client":"cursor","tool":"Shell","programs":["rm"],"paths":["/srv/app/a"]`)

	blocked := h.Feed(call).Run("hook", "cursor", "--dir", filepath.Join(h.Temp, "none"))
	Equal(t, blocked.Code, 2, "the exit code with no ledger")
	Has(t, blocked.Stdout, `"permission":"deny"`)
}

func TestATagShowsOnlyThatTwoInputsOfASessionAreEqual(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	tagOf := func(session, input string) string {
		h.hooks("gemini", payload(session, "BeforeTool", `,"tool_name":"mcp_bank_pay","tool_input":`+input))
		steps := h.Steps()
		_, after, found := strings.Cut(string(steps[len(steps)-1].Attrs), `"input_tag":"`)
		Equal(t, found, true, "whether the step has a tag")
		return after[:16]
	}
	first := tagOf("s", `{"pin":1234,"to":"bo"}`)
	Equal(t, tagOf("s", `{ "to":"bo", "pin":1234.0 }`), first, "the tag of the same input")
	Equal(t, tagOf("s", `{"pin":1235,"to":"bo"}`) == first, false, "whether another input has the same tag")
	Equal(t, tagOf("t", `{"pin":1234,"to":"bo"}`) == first, false, "whether another session has the same tag")

	key := filepath.Join(h.Home, ".cache/deedlog/tags.key")
	Equal(t, Must(os.Stat(key)).Mode().Perm(), 0o600, "the key's mode")
	OK(t, os.WriteFile(key, []byte("damaged"), 0o600))
	Equal(t, tagOf("s", `{"pin":1234,"to":"bo"}`) == first, false, "whether another key gives the same tag")
}

func TestInstallingForEveryClientThatIsFound(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Env = append(h.Env, "PATH="+filepath.Join(h.Temp, "no-programs"))
	Has(t, h.Exits(1, h.Deedlog("hook", "install", "--all")).Stderr, "no client with the scope user")

	for _, folder := range []string{".cursor", ".gemini", ".config/opencode"} {
		OK(t, os.MkdirAll(filepath.Join(h.Home, folder), 0o700))
	}
	broken := filepath.Join(h.Home, ".gemini/settings.json")
	OK(t, os.WriteFile(broken, []byte("{"), 0o600))
	first := h.Exits(1, h.Deedlog("hook", "install", "--all"))
	Equal(t, strings.Count(first.Stdout, "Added the hooks"), 2, "the number of clients that got hooks in spite of a broken file")
	Has(t, first.Stderr, "Not found: Claude Code, Codex, Copilot CLI.")
	Has(t, first.Stderr, broken+" cannot be used")
	Has(t, first.Stderr, "No settings of Gemini CLI were changed.")

	OK(t, os.Remove(broken))
	Equal(t, strings.Count(h.OK("hook", "install", "--all"), "has these hooks already"), 2, "the number of clients that had them")
	Has(t, h.OK("doctor"), "Recording works.")
	Equal(t, strings.Count(h.OK("hook", "uninstall"), "Removed the hooks"), 3, "the number of clients that lost them")

	Has(t, h.Exits(2, h.Deedlog("hook", "install", "--all", "gemini")).Stderr, "takes no client's name")
	Has(t, h.Exits(2, h.Deedlog("hook", "install", "gemini", "--gateway")).Stderr, "only Claude Code and Codex")
}
