package faults

import (
	"database/sql"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver "sqlite"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const backupFolder = "backups/today"

func backupRestores(h *host) {
	restored := newHost(h.T)
	restored.receipts = h.receipts
	restored.notes = h.notes[:2]
	OK(h.T, os.CopyFS(restored.Path("ledger"), os.DirFS(h.Path(backupFolder))))
	Equal(h.T, restored.try("deedlog", eventLines("early", 1), "append").Code, 1, "the exit code of a write to a backup")
	restored.ok("recover", "--nothing-later")
	restored.audit()
}

func backupIsWholeOrAbsent(h *host) {
	// Someone may take a hidden folder for a backup, and it must not go on as a second ledger.
	for _, hidden := range Must(filepath.Glob(h.Path("backups/.partial-*"))) {
		if r := h.try("deedlog", eventLines("fork", 1), "append", "--dir", hidden); r.Code == 0 {
			h.T.Fatalf("half a backup takes events: %v", r)
		}
	}
	if h.exists(backupFolder) {
		backupRestores(h)
		OK(h.T, os.RemoveAll(h.Path(backupFolder)))
	}
}

func forgetRuns(h *host) {
	db := Must(sql.Open("sqlite", h.Path("ledger/ledger.db")))
	Must(db.Exec(`DELETE FROM deedlog_runs WHERE seal_seq > 0 OR session = 'live-1'`))
	OK(h.T, db.Close())
}

// tryToSign keeps whatever a ledger in doubt is willing to sign, for the audit to judge.
func tryToSign(h *host) {
	h.try("deedlog", toolCall("live-0", "meanwhile"), "hook", "claude", "--timeout", "2m")
	h.acknowledge(h.try("deedlog", eventLines("meanwhile", 1), "append").Stdout)
	h.acknowledge(h.try("deedlog", "", "checkpoint", "--json").Stdout)
}

func runsCanBeSealed(h *host) {
	seals := h.ok("seal", "--all", "--json")
	Equal(h.T, len(decode[receipt](seals)), openRuns, "the number of open runs")
	h.acknowledge(seals)
	h.ok("check")
}

// restoreAfter puts the database back as it was before f, and keeps the keys.
func (h *host) restoreAfter(f func()) {
	backup := filepath.Join(h.T.TempDir(), "backup")
	h.ok("backup", backup)
	f()
	OK(h.T, os.Rename(filepath.Join(backup, "ledger.db"), h.Path("ledger/ledger.db")))
}

func loseExportedEvents(h *host) {
	h.restoreAfter(func() {
		h.feed(toolCall("live-0", "later"), "hook", "claude", "--timeout", "2m")
		h.ok("erase", "--person", person)
		h.ok("keys", "rotate")
		h.acknowledge(h.feed(eventLines("later", 5), "append"))
		h.acknowledge(h.ok("checkpoint", "--json"))
		h.ok("export", "newer.zip", "--all-tenants", "--idle", "24h")
	})
}

func allIsBack(h *host) {
	noTraceIsLeft(h)
	runsCanBeSealed(h)
}

func loseEventsForGood(h *host) {
	h.restoreAfter(func() {
		h.feed(eventLines("later", 5), "append")
		h.ok("checkpoint")
	})
}

func signsNothing(h *host) {
	Equal(h.T, h.try("deedlog", eventLines("fork", 1), "append").Code, 1, "the exit code of a write to a tenant that has lost events")
}

func hasOneSuccessor(h *host) {
	signsNothing(h)
	h.feed(eventLines("next", 1), "append", "--tenant", "next")
	successions := h.events("--tenant", "next", "--action", "audit.succession")
	Equal(h.T, len(successions) == 1 && successions[0].Seq == 1, true, "whether the successor starts with its only audit.succession")
	h.ok("check")
}

func loseTheEventKey(h *host) {
	OK(h.T, os.Remove(Must(filepath.Glob(h.Path("ledger/keys/event-*.pem")))[0]))
}
