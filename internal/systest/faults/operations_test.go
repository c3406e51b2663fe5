package faults

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// An operation is a command to break. It runs on a copy of the sample ledger.
type operation struct {
	name string
	args string
	// input is written to stdin in parts, each after the one before has been answered line for line.
	input []string
	// prepare changes that ledger first, with no fault.
	prepare func(*host)
	// settle is called on each copy of that, before anything is watched.
	settle func(*host)
	// mends says that `check` may fail until the command has run to its end, and alone that nothing else may have the ledger open.
	mends, alone bool
	// broken checks what a failed run has left, before the command is run again.
	broken func(*host)
	// done checks what an exit code of 0 has promised. Printed receipts and checkpoints need no check here.
	done func(*host)
	// failure is the only exit code that a failed run may have, if it is not 0.
	failure int
}

var operations = []operation{
	{name: "append", args: "append", input: []string{eventLines("a", 1), eventLines("b", 20), eventLines("c", 3)}},
	{name: "hook", args: "hook claude --timeout 2m", input: []string{toolCall("live-0", "the-call")}, done: callIsRecorded, failure: 2},
	{name: "import", args: "import " + newFolder, done: eachStepIsThereOnce},
	{name: "seal", args: "seal --all --json", done: noRunIsOpen},
	{name: "rotate", args: "keys rotate", done: keyIsGone("event")},
	{name: "replace-key", args: "keys replace checkpoint ed25519", done: keyIsGone("checkpoint")},
	{name: "checkpoint", args: "checkpoint --json"},
	{name: "vault-keep", args: "vault keep commands", broken: vaultHasItsKey, done: vaultHasItsKey},
	{name: "erase", args: "erase --person " + person, done: noTraceIsLeft},
	{name: "prune", args: "retention apply --tenant " + agedTenant, prepare: addAgedTenant, settle: setPolicy, broken: nothingAgedIsLost, done: agedIsPruned},
	exporting("export-folder", "export --all-tenants --segment-events 20", "audits/2026/evidence", "default", "other"),
	exporting("export-into", "export --all-tenants --segment-events 20", "tmp", "default", "other"),
	exporting("export-zip", "export --all-tenants", "evidence.zip", "default", "other"),
	exporting("package", fmt.Sprintf("package --framework soc2 --period 2020-01-01..%d-01-01", time.Now().Year()+2), "package.zip", "default"),
	{name: "backup", args: "backup " + backupFolder, broken: backupIsWholeOrAbsent, done: backupRestores},
	{name: "reindex", args: "reindex", prepare: forgetRuns, mends: true, broken: tryToSign, done: runsCanBeSealed},
	{name: "recover", args: "recover newer.zip --nothing-later", prepare: loseExportedEvents, mends: true, alone: true, broken: tryToSign, done: allIsBack},
	{name: "retire", args: "recover --retire default=next --nothing-later", prepare: loseEventsForGood, mends: true, alone: true, broken: signsNothing, done: hasOneSuccessor},
	{name: "lost-key", args: "recover --lost-key", prepare: loseTheEventKey, mends: true, alone: true, broken: tryToSign, done: runsCanBeSealed},
}

func callIsRecorded(h *host) {
	if !slices.ContainsFunc(h.events(), func(e event) bool { return e.Meta["call_id"] == "the-call" }) {
		h.T.Fatal("the hook let a call go ahead that is not recorded")
	}
}

// vaultHasItsKey requires that whatever is kept from now on can be read.
func vaultHasItsKey(h *host) {
	if !strings.Contains(h.ok("vault", "status", "--json"), `"keep":"commands"`) {
		return
	}
	h.feed(toolCall("kept", "kept"), "hook", "claude", "--timeout", "2m")
	Has(h.T, h.ok("calls", "--text", "--session", "kept", "--json"), `"command":"ls"`)
}

func eachStepIsThereOnce(h *host) {
	var got, want []string
	for _, e := range h.events("--action", "run.prompt") {
		if id := fmt.Sprint(e.Meta["attrs"].(map[string]any)["source_id"]); strings.HasPrefix(id, "new-") {
			got = append(got, id)
		}
	}
	slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:len("new-1")], b[:len("new-1")]) })
	for _, session := range newSessions {
		for i := range newSteps {
			want = append(want, fmt.Sprint(session, "-", i))
		}
	}
	Equal(h.T, fmt.Sprint(got), fmt.Sprint(want), "the list of imported steps")
	Equal(h.T, h.ok("runs", "--json", "--open", "--source", "claude-transcript"), "", "the list of imported runs that are open")
}

func noRunIsOpen(h *host) {
	Equal(h.T, h.ok("runs", "--json", "--open"), "", "the list of open runs")
}

func keyIsGone(role string) func(*host) {
	return func(h *host) {
		old := Must(fs.Glob(os.DirFS(sample.Home), "ledger/keys/"+role+"-*.pem"))[0]
		Equal(h.T, h.exists(old), false, "whether the old private key is still there")
		keys := decode[map[string]any](h.ok("trust", "--json"))[0][role+"_keys"].([]any)
		Equal(h.T, len(keys) > 1, true, "whether the trust file lists a new key")
	}
}

func noTraceIsLeft(h *host) {
	if traces := h.find(sample.traces...); traces != nil {
		h.T.Fatalf("the erasure is acknowledged, and has left %s", traces)
	}
}

// find lists the files that hold any of these bytes.
func (h *host) find(traces ...[]byte) (found []string) {
	OK(h.T, filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, trace := range traces {
			if bytes.Contains(content, trace) {
				found = append(found, fmt.Sprintf("%.12q in %s", trace, entry.Name()))
			}
		}
		return err
	}))
	return found
}

// exporting is a command that writes evidence of these tenants to a path.
func exporting(name, args, path string, tenants ...string) operation {
	return operation{
		name: name, args: args + " " + path,
		done: func(h *host) {
			why, _ := h.shortfall(h.Path(path), tenants...)
			Equal(h.T, why, "", "what is wrong with the acknowledged export")
		},
		broken: func(h *host) {
			// A folder that was there before gets each tenant by itself.
			whole := tenants
			if _, err := os.Stat(sample.Path(path)); err == nil {
				whole = nil
			}
			if why, verified := h.shortfall(h.Path(path), whole...); why != "" && (verified || whole != nil && h.exists(path)) {
				h.T.Fatalf("half an export lies under its real name: %s", why)
			}
			for _, folder := range []string{filepath.Dir(path), path} {
				for _, hidden := range Must(filepath.Glob(h.Path(folder + "/.partial-*"))) {
					if why, verified := h.shortfall(hidden); why != "" && verified {
						h.T.Fatalf("half an export verifies: %s", why)
					}
				}
			}
			// An export overwrites nothing. What is hidden stays, and must not be in the way.
			for _, tenant := range tenants {
				_ = os.RemoveAll(h.Path(path + "/" + tenant))
			}
			if whole != nil {
				OK(h.T, os.RemoveAll(h.Path(path)))
			}
		},
	}
}

func operationNamed(name string) operation {
	return operations[slices.IndexFunc(operations, func(op operation) bool { return op.name == name })]
}
