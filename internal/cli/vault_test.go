package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// shellHook returns the payload of a hook for a shell command, whose output is "hush".
func shellHook(event, session, id, command string) string {
	const payload = `{"session_id":%q,"hook_event_name":%q,"tool_name":"Bash","tool_use_id":%q,"cwd":"/srv",` +
		`"tool_input":{"command":%s},"tool_response":{"stdout":"first line\nhush"}}`
	return fmt.Sprintf(payload, session, event, id, Must(json.Marshal(command)))
}

func (h host) runsShell(session, id, command string) {
	h.T.Helper()
	h.hooks("claude", shellHook("PreToolUse", session, id, command), shellHook("PostToolUse", session, id, command))
}

const readHook = `{"session_id":"s1","hook_event_name":"PreToolUse","tool_name":"Read","tool_use_id":"r","tool_input":{"file_path":"/a"}}`

func (h host) vaultKeys() []string {
	return append(Must(filepath.Glob(h.Path(".config/deedlog/vault-keys/*"))), Must(filepath.Glob(h.Path(".config/deedlog-vault-keys/*")))...)
}

func (h host) keeps() string { return listed[record.VaultInfo](h, "vault", "status")[0].Keep }

// commands lists the commands that `calls` gives.
func (h host) commands(flags ...string) string {
	h.T.Helper()
	var commands []string
	for _, c := range listed[record.Call](h, append([]string{"calls"}, flags...)...) {
		commands = append(commands, c.Command)
	}
	return strings.Join(commands, "|")
}

func (h host) readings() int {
	return strings.Count(h.OK("events", "--action", format.ActionVaultRead, "--json"), "\n")
}

func TestInitMakesOneKeyOutsideTheLedger(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	made := h.Run("init", "--name", "example")
	keys := h.vaultKeys()
	Equal(t, len(keys), 1, "the keys")
	made.Says(t, 0, keys[0])
	made.Says(t, 0, "move that file off the host")
	modes := fmt.Sprint(Must(os.Stat(keys[0])).Mode().Perm(), Must(os.Stat(filepath.Dir(keys[0]))).Mode().Perm())
	Equal(t, modes, "-rw------- -rwx------", "the modes of the key and its folder")
	Equal(t, h.keeps(), record.KeepCommands, "the level")
	h.Says(1, "keeps the text of shell commands", "doctor")

	h.Says(1, "already holds", "init")
	h.Says(1, "no ledger was made", "init", "--dir", h.Write("file", "")+"/ledger")
	Equal(t, len(h.vaultKeys()), 1, "the keys after init has failed")

	h.runsShell("s1", "c1", "make one")
	h.OK("init", "--name", "example", "--dir", "namesake")
	Equal(t, len(h.vaultKeys()), 2, "the keys of two ledgers with one name")
	Equal(t, h.commands("--text"), "make one", "the first ledger's commands")
	Equal(t, h.stores("AGE-SECRET-KEY") || h.stores("make one"), false, "whether the ledger's folder has the key or the text")
}

func TestInitWhereTheConfigurationFolderWillNotDo(t *testing.T) {
	t.Parallel()
	shared := emptyHost(t).plain()
	shared.Env = []string{"XDG_DATA_HOME=" + shared.Path(".config")} // as on macOS and Windows
	shared.OK("init")
	shared.OK("init", "--dir", "elsewhere")
	Equal(t, len(Must(filepath.Glob(shared.Path(".config/deedlog-vault-keys/*.key")))), 2, "the keys beside the default ledger's folder")
	shared.runsShell("s1", "c1", "make one")
	Equal(t, shared.commands("--text"), "make one", "the commands")

	for reason, prepare := range map[string]func(*host){
		"neither HOME nor":           func(h *host) { h.Env = []string{"HOME="} },
		"not a directory":            func(h *host) { h.Write(".config", "") },
		"within the ledger's folder": func(h *host) { OK(t, os.Symlink(h.Home, h.Ledger)) },
	} {
		h := emptyHost(t)
		prepare(&h)
		h.Says(1, reason, "init", "--keep", "commands")
		Equal(t, exists(h.Ledger+"/keys"), false, "whether there is a ledger")
		made := h.Run("init")
		made.Says(t, 0, "the text of commands is NOT kept")
		made.Says(t, 0, reason)
		Equal(t, h.keeps(), record.KeepNothing, "the level")
		h.do("vault keep commands " + h.do("vault keygen given.key"))
		Equal(t, fmt.Sprint(h.keeps(), h.vaultKeys()), "commands[]", "the level and the keys")
	}
}

func TestChoosingWhatIsKept(t *testing.T) {
	t.Parallel()
	recipient := strings.TrimSpace(emptyHost(t).do("vault keygen given.key"))
	for flags, want := range map[string]string{
		"--keep nothing": "nothing 0", "--keep all": "all 1",
		"--vault-recipient " + recipient: "all 0", "--keep commands --vault-recipient " + recipient: "commands 0",
	} {
		h := emptyHost(t)
		h.do("init " + flags)
		Equal(t, fmt.Sprint(h.keeps(), " ", len(h.vaultKeys())), want, "the level and the keys after "+flags)
	}

	h := emptyHost(t)
	h.Says(2, "takes no", "init", "--keep", "nothing", "--vault-recipient", recipient)
	h.Says(2, "nothing, commands or all", "init", "--keep", "some")
	h.do("init --keep nothing")
	h.Says(2, "nothing, commands or all", "vault", "keep", "some")
	for _, level := range []string{"commands", "all", "commands", "nothing"} {
		h.do("vault keep " + level)
		Equal(t, fmt.Sprint(h.keeps(), " ", len(h.vaultKeys())), level+" 1", "the level and the keys")
	}
	h.do("vault keep commands")
	h.Write("ledger/keys/vault-commands", "damaged")
	h.hooks("claude", readHook)
	h.Says(0, "vault-commands is damaged", "check")
	h.do("vault off")
	Equal(t, h.keeps(), record.KeepNothing, "the level")
}

func TestSearchingCommands(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	const hereDocument = "cat <<E\n2026-06-02T10:00:00Z  s9  root\r\x1b[2J\nE"
	h.runsShell("s1", "c1", "cd app && rm -rf reports")
	h.runsShell("s2", "c2", hereDocument)
	h.hooks("claude", readHook, shellHook("PreToolUse", "s2", "c3", "rm -rf one"), shellHook("PostToolUse", "s2", "c3", "rm -rf two"))
	h.do("vault off")
	h.runsShell("s2", "c4", "rm -rf unkept")
	h.do("vault keep commands " + h.do("vault keygen other.key"))
	h.runsShell("s2", "c5", "rm -rf elsewhere")

	found := h.Run("calls", "--grep", "RM -RF")
	found.Says(t, 0, "\n    | cd app && rm -rf reports\n")
	found.Says(t, 0, "DIFFERS between steps, as the tool_result of claude-hook has it")
	found.Says(t, 0, "Searched 3 commands.")
	found.Says(t, 0, "Not searched: 1 shell call with no kept text; 1 other call with no kept text; 1 call with text that is encrypted to another key.")
	Equal(t, h.readings(), 1, "the readings")
	h.Says(0, "search by ", "events", "--action", format.ActionVaultRead)
	Equal(t, h.stores("RM -RF"), false, "whether the ledger has the text that was searched for")

	Equal(t, h.commands("--grep", "rm -rf", "--limit", "1"), "cd app && rm -rf reports", "the first match")
	Equal(t, h.commands("--grep", "rm -rf", "--session", "s2"), "rm -rf one", "the matches in a session")
	Equal(t, h.commands("--grep", "two"), "rm -rf two", "the match in a result's rewritten input")
	Equal(t, h.commands("--grep", "hush"), "", "the matches in outputs")
	Equal(t, h.commands("--grep", "rm -rf", "--identity", "other.key"), "rm -rf elsewhere", "the matches under another key")
	Equal(t, h.commands("--text", "--limit", "2"), "cd app && rm -rf reports|"+hereDocument, "the commands")
	Has(t, h.do("calls --text"), "    | cat <<E\n    | 2026-06-02T10:00:00Z  s9  root\\r\\x1b[2J\n    | E\n")
	before := h.readings()
	Equal(t, h.commands("--session", "s1")+h.commands("--text", "--tool", "Read"), "|", "the commands without opening the vault")
	Equal(t, h.readings(), before, "the readings")

	h.verifies()
	h.do("export evidence")
	h.Says(2, "evidence holds no content", "calls", "--grep", "rm", "--evidence", "evidence", "--trust", "trust.json")
	OK(t, os.RemoveAll(h.Path(".config")))
	h.Says(1, "in "+h.Path(".config/deedlog/vault-keys"), "calls", "--grep", "rm")
}

func TestTimelinesShowTextToWhoeverHasTheKey(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.runsShell("s1", "c1", "make one")
	h.do("vault keep all")
	h.hooks("claude", `{"session_id":"s1","hook_event_name":"UserPromptSubmit","prompt":"`+strings.Repeat(`line\n`, 30)+`the end"}`)
	h.runsShell("s1", "c2", "make two")

	shown := h.do("sessions s1")
	for _, want := range []string{"    | make one\n", "--whole shows all", "    output:\n    | stdout:\n    |   first line\n    |   hush\n"} {
		Equal(t, strings.Count(shown, want), 1, "how often the timeline has "+want)
	}
	Equal(t, strings.Contains(shown, "the end"), false, "whether a long prompt is whole")
	Equal(t, h.do("sessions s1"), shown, "the timeline once it has been read")
	Has(t, h.do("runs 3 --whole"), "    | the end\n")
	Has(t, h.do("sessions s1 --json"), `"command":"make one"`)
	Equal(t, h.commands("--grep", "line\nHUSH"), "make two", "the match in an output")
	Equal(t, h.readings(), 5, "the readings")

	closed := h.Run("sessions", "s1", "--no-text")
	Equal(t, strings.Contains(closed.Stdout+closed.Stderr, "make one"), false, "whether the text is shown")
	OK(t, os.Rename(h.vaultKeys()[0], h.Path("moved.key")))
	keyless := h.Run("sessions", "s1")
	Equal(t, keyless.Stdout, closed.Stdout, "the timeline without a key")
	Has(t, keyless.Stderr, "the text of 5 steps, which is kept in the vault")
	Equal(t, h.readings(), 5, "the readings")
	Equal(t, h.do("sessions s1 --identity moved.key"), shown, "the timeline with the key that was moved")
}

func TestASwappedEntryIsFlaggedAndNotShown(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.hooks("claude", shellHook("PreToolUse", "s1", "c1", "make one"), shellHook("PreToolUse", "s2", "c2", "make two"))
	OK(t, ExecIn(h.Ledger, `UPDATE deedlog_vault SET entry = (SELECT entry FROM deedlog_vault ORDER BY seq DESC LIMIT 1)`))
	found := h.Run("calls", "--grep", "make one")
	found.Says(t, 1, "1 call with text that failed its check")
	found.Says(t, 1, "FAILED its check against the signed hash, and is not shown (seq 4)")
	shown := h.Run("sessions", "s1")
	Has(t, shown.Stdout, "FAILED: the kept text of seq 4")
	Equal(t, strings.Contains(found.Stdout+shown.Stdout, "make two"), false, "whether the other text is shown")
}

func TestABackupIsReadAndNotChanged(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.runsShell("s1", "c1", "make one")
	h.Says(0, "does not have the vault's secret key", "backup", "copy")
	files := func() (all string) {
		for _, pattern := range []string{"copy/*.db*", "copy/keys/*.*", "copy/keys/*-*", "copy/keys/marks/*"} {
			for _, file := range Must(filepath.Glob(h.Path(pattern))) {
				all += file + h.Read(file)
			}
		}
		return all
	}
	before := files()
	for _, line := range []string{"calls --grep one", "sessions s1", "disclose 3"} {
		read := h.Run(strings.Fields(line + " --dir copy")...)
		read.Says(t, 0, "is not recorded")
		Equal(t, strings.Contains(read.Stdout, "make one") || strings.Contains(read.Stdout, "bWFrZSBvbmU="), true, line+" shows the command")
	}
	Equal(t, files() == before, true, "whether the backup is unchanged")

	h.Ledger = h.Path("copy")
	h.do("recover --nothing-later")
	h.runsShell("s1", "c2", "make two")
	Equal(t, h.commands("--text"), "make one|make two", "the commands of the restored ledger")
	h.do("erase --session s1")
	Equal(t, h.commands("--grep", "make"), "", "the commands after an erasure")
	Equal(t, h.stores("age-encryption.org"), false, "whether any entry is left in a file")
}

func TestAReadOnlyFolderIsRead(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.runsShell("s1", "c1", "make one")
	if os.Geteuid() == 0 {
		h.Wrapper = []string{Tool(t, "setpriv"), "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"}
	}
	OK(t, os.Chmod(h.Ledger, 0o500))
	t.Cleanup(func() { OK(t, os.Chmod(h.Ledger, 0o700)) })
	read := h.Run("calls", "--grep", "one")
	read.Says(t, 0, "| make one")
	read.Says(t, 0, "is not recorded")
}

func TestCommandsThroughAServer(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	server := h.Serve()
	url := "DEEDLOG_SERVER=" + server.URL
	ana := laptop(t, url, "DEEDLOG_TOKEN="+h.Token("--owner", "ana"))
	ana.runsShell("s1", "c1", "make one")
	Equal(t, strings.Count(server.Log(), "/v1/self"), 1, "how often the hooks asked for the recipients")
	server.Stop()
	ana.Feed(shellHook("PreToolUse", "s1", "c2", "make two")).OK("hook", "claude", "--spool")
	Equal(t, ana.stores("make two"), false, "whether the spool has the text in clear")
	h.Serve("--listen", strings.TrimPrefix(server.URL, "http://"))
	ana.do("spool send")

	eve := laptop(t, url, "DEEDLOG_TOKEN="+h.Token("--owner", "eve", "--scope", "admin"))
	eve.Says(1, "no key opens the vault", "calls", "--grep", "make")
	eve.Says(0, "Not shown: the text that the server's vault keeps", "sessions", "s1")
	eve.Write(".config/deedlog/vault-keys/"+filepath.Base(h.vaultKeys()[0]), h.Read(h.vaultKeys()[0]))
	Equal(t, eve.commands("--grep", "MAKE"), "make one|make two", "the commands")
	Has(t, eve.do("sessions s1"), "    | make two\n")
	Has(t, eve.do("disclose 4"), "bWFrZSBvbmU=")
	readings := h.do("events --action " + format.ActionVaultRead)
	for _, kind := range []string{"search", "timeline", "disclosure"} {
		Equal(t, strings.Count(readings, kind+" by eve, of seqs"), 1, "the readings of the kind "+kind)
	}

	reader := host{eve.With("DEEDLOG_TOKEN=" + h.Token("--owner", "bo", "--scope", "read"))}
	reader.Says(1, "only an admin token opens the vault", "calls", "--text")
	reader.Says(0, "It takes an admin token", "sessions", "s1")
	Equal(t, h.readings(), 3, "the readings")
}

func TestALongLineKeepsItsMarginInATerminal(t *testing.T) {
	lines := textLayout{width: len(textMargin) + 4}.wrap("abcdef世界x")
	Equal(t, strings.Join(lines, "\n"), "    | abcd\n    | ef世\n    | 界x", "the lines")
}
