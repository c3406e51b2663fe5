package deedlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func (f *fixture) archive() string { return filepath.Join(f.root, "archive") }

// keepAMonth sets a policy that prunes.
func (f *fixture) keepAMonth() {
	Must(f.SetRetention(ctx, "acme", Policy{Events: "1mo", Archive: f.archive()}))
}

func (f *fixture) applyOn(day string) Retained {
	f.t.Helper()
	f.setClock(day)
	done, err := f.ApplyRetention(ctx, "acme", RetentionOptions{})
	OK(f.t, err)
	return done
}

// whole joins the archive of the pruned events to an export of the rest, and requires that to be complete.
func (f *fixture) whole(notes ...[]byte) verify.Range {
	f.t.Helper()
	notes = append(notes, f.checkpoint("acme"))
	path := f.newPath()
	Must(f.Export(ctx, path, ExportOptions{Tenants: []string{"acme"}, Checkpoints: notes}))
	OK(f.t, os.CopyFS(path, os.DirFS(f.archive())))
	r := Must(verify.Path(ctx, path, verify.Options{Trust: Must(f.Trust(ctx)), Checkpoints: notes}))
	Equal(f.t, verdict(r)+" "+string(r.Claims.Completeness), "verified proven", "the archive with the export")
	return r.Ranges["acme"]
}

func (f *fixture) count(table string) (n int) {
	OK(f.t, f.QueryRowContext(ctx, `SELECT count(*) FROM deedlog_`+table).Scan(&n))
	return n
}

func (f *fixture) stored() string {
	var seqs format.Ranges
	for _, e := range all(f.Events(ctx, "acme", EventFilter{})) {
		seqs.Add(e.Seq)
	}
	return seqs.String()
}

func TestNothingIsDeletedWithoutAPolicy(t *testing.T) {
	t.Parallel()
	f := people(t)
	before := f.listings()
	Equal(t, fmt.Sprint(f.applyOn("2036-01-01")), "{0 0 0 0 0 []}", "what is done")
	Equal(t, f.listings(), before, "the listings")

	f.keepAMonth()
	Must(f.SetRetention(ctx, "acme", Policy{}))
	Equal(t, f.applyOn("2046-01-01").Details, 0, "the details that are erased once the policy is cleared")
}

func TestPoliciesThatAreRefused(t *testing.T) {
	t.Parallel()
	f := people(t)
	for want, policy := range map[string]Policy{
		"write days, months or years": {Details: "13m"},
		"from one day":                {Details: "0d"},
		"cannot be kept longer":       {Content: "2y", Details: "13mo"},
		"name a folder or a bucket":   {Events: "13mo"},
		"say how long events":         {Details: "1y", Archive: f.archive()},
		"absolute path":               {Events: "1y", Archive: "archive"},
	} {
		_, err := f.SetRetention(ctx, "acme", policy)
		Refused(t, err, want)
	}
	_, err := f.SetRetention(ctx, "acne", Policy{Details: "1y"})
	Refused(t, err, "has no events")
	Must(f.SetRetention(ctx, "acme", Policy{Content: "12 Months", Details: "365d", Events: "1y", Archive: f.archive()}))
	Equal(t, Must(f.Retention(ctx, "acme")).Policy.Content, "12mo", "the stored time")
}

func TestContentDetailsAndEventsGoEachInTheirTime(t *testing.T) {
	f := newFixture(t)
	runs := f.twoRuns(3)
	gone := f.secrets(runs[0])
	Must(runs[0].Seal(ctx, ""))
	Must(runs[1].Seal(ctx, ""))
	Must(f.SetRetention(ctx, "acme", Policy{Content: "10d", Details: "1mo", Events: "1y", Archive: f.archive()}))
	first := f.checkpoint("acme")
	state := func(day string) string {
		done := f.applyOn(day)
		status := Must(f.Retention(ctx, "acme"))
		Equal(t, status.Content.Due+status.Details.Due+status.Events.Due, 0, "what is due after "+day)
		Equal(t, f.check(), "verified", "the check on "+day)
		return fmt.Sprint(done.Content, done.Details, done.Pruned, Must(f.Vault(ctx, "acme")).Steps, len(all(f.Sessions(ctx, "acme", SessionFilter{}))))
	}
	Equal(t, state("2026-06-12"), "0 0 0 6 2", "on the last day of the content")
	Equal(t, state("2026-06-13"), "6 0 0 0 2", "on the day after")
	Equal(t, f.onDisk(gone[4:6]), 0, "the pieces of content on the disk")
	Equal(t, state("2026-07-02"), "0 0 0 0 2", "on the last day of the details")
	Equal(t, state("2026-07-03"), "0 6 0 0 2", "on the day after")
	Equal(t, f.onDisk(gone), 0, "the pieces on the disk")
	Equal(t, state("2027-06-02"), "0 0 0 0 2", "on the last day of the events")
	Equal(t, state("2027-06-03"), "0 0 12 0 0", "on the day after")

	Equal(t, Must(f.Retention(ctx, "acme")).SetAt.Format(time.DateOnly), "2026-06-02", "when the policy was set")
	Equal(t, f.whole(first).Erased, 6, "the erased events of the whole log")
	f.twoRuns(3)
	Equal(t, Must(f.Vault(ctx, "acme")).Steps, 0, "the steps that came back when they were recorded again")
}

// pruned has events on 2 June and on 20 July, of which the first are pruned. The returned run is open in both.
func pruned(t *testing.T) (f *fixture, open *Run, early []byte) {
	f = newFixture(t)
	f.append("acme", 600)
	early = f.checkpoint("acme")
	f.busy()
	OK(t, f.RotateKey(ctx))
	open = f.busy()
	f.keepAMonth()
	f.setClock("2026-07-20")
	Must(open.Add(ctx, said("later")))
	f.busy()
	done := f.applyOn("2026-07-21")
	Equal(t, [2]uint64{done.PrunedTo, done.Carried}, [2]uint64{637, 6}, "the last pruned event, and how many are carried")
	return f, open, early
}

func TestWhatIsLeftAfterPruningWorks(t *testing.T) {
	t.Parallel()
	f, open, early := pruned(t)
	Equal(t, f.check(), "verified", "the check")
	Equal(t, f.reindexed(), 0, "the rows that a reindex finds wrong")
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}, Checkpoints: [][]byte{early}}).Ranges["acme"].FromSeq, 638, "the export's start")
	now := f.checkpoint("acme")
	for _, size := range []uint64{1, 255, 256, 257, 512, 600, 637, 638} {
		Must(f.ProveConsistency(ctx, "acme", size, sizeOf(now), early, now)) // which checks the proof
	}
	Must(open.Add(ctx, said("last")))
	Must(open.Seal(ctx, ""))
	Equal(t, f.read(Must(open.Capsule(ctx, CapsuleOptions{})).File, verify.Options{}).Run.Steps, 3, "the steps of a run that began before the cut")
	Must(f.Publish(ctx, "acme", f.newPath(), PublishOptions{}))
	OK(t, f.RotateKey(ctx))
	Equal(t, f.whole(early).FromSeq, 1, "the start of the whole log")

	// A host that has not signed since before the cut.
	f.forgetMarks()
	f.append("acme", 1)
	f.whole(early, now)

	_, eventErr := f.ProveEvent(ctx, "acme", 5, ProveOptions{})
	_, runErr := f.Run("acme", 604).Capsule(ctx, CapsuleOptions{})
	_, rangeErr := f.Export(ctx, f.newPath(), ExportOptions{Tenants: []string{"acme"}, FromSeq: 600})
	_, periodErr := f.Export(ctx, f.newPath(), ExportOptions{Tenants: []string{"acme"}, Period: "2026-06"})
	for _, err := range []error{eventErr, runErr, rangeErr, periodErr} {
		Equal(t, errors.Is(err, ErrPruned) && !errors.Is(err, ErrDamaged), true, fmt.Sprint(err, " is ErrPruned"))
		Refused(t, err, f.archive())
	}
}

func TestALossIsNeverTakenForPruning(t *testing.T) {
	t.Parallel()
	f, _, _ := pruned(t)
	restore := f.backUp()
	const claim = `UPDATE deedlog_pruned SET pruned_to = 640, deleted_to = 640;`
	for statement, want := range map[string]string{
		`DELETE FROM deedlog_events WHERE seq = 638`:                                                                           "seq-gap@638",
		claim + `DELETE FROM deedlog_events WHERE seq BETWEEN 638 AND 640`:                                                     "seq-gap@638",
		`DELETE FROM deedlog_events WHERE action = 'audit.prune'`:                                                              "seq-gap@1",
		`DELETE FROM deedlog_events WHERE action = 'audit.carry'`:                                                              "seq-gap@1",
		`UPDATE deedlog_events SET meta = replace(meta, '637', '640') WHERE action = 'audit.prune'`:                            "seq-gap@1",
		`DELETE FROM deedlog_events WHERE action = 'audit.key_rotation' AND tenant = 'acme'`:                                   "seq-gap@619",
		`UPDATE deedlog_events SET actor = 'x' WHERE action = 'run.open' AND seq < 638`:                                        "hash-mismatch@635",
		`DELETE FROM deedlog_pruned_hashes WHERE chunk = 1`:                                                                    "seq-gap@257",
		`UPDATE deedlog_pruned_hashes SET nodes = zeroblob(32) WHERE chunk = 0`:                                                "log-inconsistent@256",
		`UPDATE deedlog_pruned_hashes SET hashes = (SELECT hashes FROM deedlog_pruned_hashes WHERE chunk = 1) WHERE chunk = 0`: "log-inconsistent@637",
	} {
		f.tamper(statement)
		got := f.check()
		Equal(t, strings.HasPrefix(got, "failed") && strings.Contains(got+" ", " "+want+" "), true, got+" has "+want+", after "+statement)
		restore()
	}
	Equal(t, f.check(), "verified", "the check of the sound ledger")
	Refused(t, f.sql(`DELETE FROM deedlog_events WHERE seq = 638`), "cannot be deleted")
}

func TestManySmallRunsArePrunedInSeveralSegments(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var opening errgroup.Group
	for range 1001 {
		opening.Go(func() error {
			_, err := f.OpenRun(ctx, "acme", RunOptions{})
			return err
		})
	}
	OK(t, opening.Wait())
	f.keepAMonth()
	Equal(t, f.applyOn("2026-08-01").PrunedTo, 1002, "the last pruned event")
	Equal(t, strings.Count(f.actions(), "audit.prune"), 2, "the prunings")
	f.whole()
}

func TestOnlyASignedPolicyIsApplied(t *testing.T) {
	t.Parallel()
	f := people(t)
	Must(f.SetRetention(ctx, "acme", Policy{Details: "7y"}))
	f.tamper(`UPDATE deedlog_events SET meta = '{"details":"1d"}' WHERE action = 'audit.retention'`)
	f.setClock("2026-08-01")
	done, err := f.ApplyRetention(ctx, "acme", RetentionOptions{})
	Refused(t, err, "no policy is applied")
	Equal(t, done.Details, 0, "the erased events")
}

func TestPruningStopsAtAHoldAndCarriesItForward(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "a"}, Step{Kind: Prompt, User: "bo"})
	idle := Must(f.PlaceHold(ctx, "acme", Scope{Person: "cy"}, "matter 1"))
	Must(f.PlaceHold(ctx, "acme", Scope{Person: "cy"}, "matter 2"))
	f.sealedRun(RunOptions{Session: "b"}, Step{Kind: Prompt, User: "ana"})
	f.sealedRun(RunOptions{Session: "c"}, Step{Kind: Prompt, User: "bo"})
	held := Must(f.PlaceHold(ctx, "acme", Scope{Person: "ana"}, ""))
	f.keepAMonth()

	done := f.applyOn("2026-08-01")
	Equal(t, done.PrunedTo, 5, "the last pruned event")
	Has(t, strings.Join(done.Warnings, " "), fmt.Sprint("event 6 is under hold ", held))
	Equal(t, Must(f.engine.Log("acme").Event(ctx, 7)).Meta != nil, true, "the held step has its details")
	Equal(t, Must(f.engine.Log("acme").Event(ctx, 10)).Meta == nil, true, "a later step has lost them")
	holds := Must(f.Holds(ctx, "acme"))
	i := slices.IndexFunc(holds, func(h Hold) bool { return h.ID == idle })
	Equal(t, fmt.Sprint(len(holds), holds[i].Person, holds[i].Note, holds[i].PlacedAt.Format(time.DateOnly)), "3cymatter 12026-06-02", "the carried hold")
	Equal(t, f.inArchive("matter"), false, "whether the archive has a hold's note")

	Must(f.LiftHold(ctx, "acme", held, ""))
	Equal(t, f.applyOn("2026-08-01").PrunedTo, 13, "the last pruned event once the hold is lifted")
	f.sealedRun(RunOptions{Session: "d"}, Step{Kind: Prompt, User: "cy"})
	_, err := f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "d"}})
	Equal(t, errors.Is(err, ErrHeld), true, fmt.Sprint(err, " is ErrHeld"))
	Must(f.LiftHold(ctx, "acme", idle, ""))
	f.whole()
}

func (f *fixture) inArchive(text string) bool {
	has := func(name string) bool { return strings.Contains(string(Must(os.ReadFile(name))), text) }
	return slices.ContainsFunc(Must(filepath.Glob(filepath.Join(f.archive(), "acme", "*"))), has)
}

func TestPruningCarriesTokensAndTheirRevocations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var texts []string
	var tokens []TokenInfo
	for _, owner := range []string{"kept", "revoked", "revoked-later", "unused"} {
		text, token, err := f.CreateToken(ctx, "acme", owner, ScopeWrite)
		OK(t, err)
		texts, tokens = append(texts, text), append(tokens, token)
	}
	OK(t, f.sql(`CREATE TABLE stolen AS SELECT * FROM deedlog_tokens WHERE owner = 'revoked'`))
	Must(f.RevokeToken(ctx, "acme", tokens[1].ID))
	f.keepAMonth()
	state := func(day string) string {
		f.applyOn(day)
		var valid []bool
		for _, text := range texts[:3] {
			_, err := f.engine.Authenticate(ctx, text)
			valid = append(valid, err == nil)
		}
		return fmt.Sprint(valid, f.count("tokens"))
	}
	Equal(t, state("2026-08-01"), "[true false true] 3", "the valid tokens, and the rows")
	Must(f.RevokeToken(ctx, "acme", tokens[2].ID))
	Equal(t, state("2026-08-20"), "[true false false] 3", "those after a later revocation")
	Equal(t, state("2026-10-01"), "[true false false] 2", "those once that is pruned")
	Equal(t, state("2026-12-01"), "[true false false] 1", "those once the unused one has long lapsed")
	OK(t, f.sql(`INSERT INTO deedlog_tokens SELECT * FROM stolen`))
	Equal(t, state("2026-12-01"), "[true false false] 2", "those with an old row put back")
	Equal(t, f.inArchive("revoked-later"), false, "whether the archive names an owner")
	Equal(t, f.check(), "verified", "the check")
}

func TestNothingIsPrunedWithoutASoundArchive(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 5)
	f.keepAMonth()
	apply := func(want string) {
		t.Helper()
		f.setClock("2026-08-01")
		_, err := f.ApplyRetention(ctx, "acme", RetentionOptions{})
		Refused(t, err, want)
		Has(t, f.stored(), "1-")
		Equal(t, Must(f.Retention(ctx, "acme")).PrunedTo, 0, "the last pruned event")
	}
	OK(t, os.Remove(f.archive()))
	apply("cannot be used on this host")

	// The segment is written, and the pruning is not recorded.
	OK(t, os.Mkdir(f.archive(), 0o700))
	mend := f.failInserts("deedlog_pruned")
	apply("")
	mend()
	segment := Must(filepath.Glob(filepath.Join(f.archive(), "acme", "*.jsonl")))[0]
	sound := Must(os.ReadFile(segment))
	OK(t, os.WriteFile(segment, []byte(strings.Replace(string(sound), "agent-7", "agent-8", 1)), 0o600))
	apply("does not verify")

	OK(t, os.WriteFile(segment, sound, 0o600))
	f.append("acme", 1)
	Equal(t, f.applyOn("2026-10-01").Pruned > 6, true, "it goes on past the segment that was there")
	f.whole()
}

func TestTheArchiveOfAnotherHistoryIsNotTaken(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 1)
	toBranch := f.branchOff(3)
	f.append("acme", 3)
	f.keepAMonth()
	f.applyOn("2026-08-01")
	toBranch()
	f.forgetMarks()
	f.setClock("2026-06-02")
	f.keepAMonth()
	f.setClock("2026-08-01")
	_, err := f.ApplyRetention(ctx, "acme", RetentionOptions{})
	Refused(t, err, "of another history")
}

func TestARecoveryAcrossAPruning(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 300)
	open := f.busy().ID()
	early := f.checkpoint("acme")
	beforePruning := f.backUp()
	f.busy()
	f.keepAMonth()
	f.setClock("2026-07-20")
	Must(f.Run("acme", open).Add(ctx, said("later")))
	f.applyOn("2026-07-21")
	afterPruning := f.backUp()
	// A session that was pruned starts anew.
	OK(t, f.Observe(ctx, "acme", RunOptions{Session: "s3"}, Observation{Steps: []Step{said("again")}, Start: "resume"}))
	f.busy()
	note := f.checkpoint("acme")
	rest := f.export(ExportOptions{})
	want := f.listings()

	beforePruning()
	done := Must(f.Recover(ctx, RecoverOptions{Archives: []string{rest}}))
	Equal(t, done.Recording, false, "whether it records without the pruned events")
	Has(t, strings.Join(done.Warnings, " "), "were pruned into "+f.archive())
	Equal(t, f.recover(RecoverOptions{Archives: []string{rest, f.archive()}}), "recording acme:whole beta:whole", "with the archive")
	Equal(t, f.listings(), want, "the listings")
	Equal(t, f.check(), "verified", "the check")

	afterPruning()
	Equal(t, f.recover(RecoverOptions{Archives: []string{rest}}), "recording acme:whole beta:whole", "from a later backup")
	Equal(t, f.listings(), want, "the listings")
	f.whole(early, note)

	backup := f.newPath()
	Must(f.Backup(ctx, backup, BackupOptions{}))
	restored := f.restored(t, backup)
	Equal(t, restored.recover(RecoverOptions{NothingLater: true}), "recording acme:whole beta:whole", "from a backup of the pruned ledger")
	Equal(t, restored.listings(), want, "its listings")
}

func TestARecoveryFinishesAnErasureBeforeItPrunesIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, said("a"))
	erasure := Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s"}})).Erasures[0]
	OK(t, f.sql(fmt.Sprintf(`INSERT INTO deedlog_erasing VALUES ('acme', %d, 'acme', 0)`, erasure))) // as if it were under way
	restore := f.backUp()
	f.keepAMonth()
	f.applyOn("2026-08-01")
	rest := f.export(ExportOptions{})

	restore()
	Equal(t, f.recover(RecoverOptions{Archives: []string{rest, f.archive()}}), "recording acme:whole", "the recovery")
	Must(f.Scrub(ctx))
	Equal(t, f.check(), "verified", "the check")
}

func TestAnotherTenantsDamagedErasureStopsNoReindex(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.busy()
	f.keepAMonth()
	f.applyOn("2026-08-01")
	OK(t, f.sql(`INSERT INTO deedlog_erasing VALUES ('beta', 1, 'beta', 0)`)) // whose event is no erasure
	Equal(t, f.reindexed(), 0, "the wrong rows")
}

func TestARetiredTenantFollowsItsSuccessorsPolicy(t *testing.T) {
	t.Parallel()
	f := people(t)
	Must(f.Recover(ctx, RecoverOptions{Retire: map[string]string{"acme": "next"}}))
	Must(f.PlaceHold(ctx, "acme", Scope{Run: 6}, ""))
	Must(f.SetRetention(ctx, "next", Policy{Events: "1mo", Archive: f.archive()}))
	done := f.applyOn("2026-09-01")
	Equal(t, [2]uint64{done.Details, done.Pruned}, [2]uint64{5, 0}, "its erased and pruned events")
	for _, day := range []string{"2026-09-01", "2026-11-01"} {
		f.setClock(day)
		Equal(t, Must(f.ApplyRetention(ctx, "next", RetentionOptions{})).Pruned > 0, true, "the successor is pruned")
	}
	Equal(t, Must(f.Holds(ctx, "acme"))[0].Run, 6, "the hold on the retired tenant")
	Equal(t, f.check(), "verified", "the check")
	_, err := f.Append(ctx, "acme", event("x"))
	Refused(t, err, "is retired")
}

func TestAHoldOnARetiredTenantStaysLifted(t *testing.T) {
	t.Parallel()
	f := people(t)
	held := Must(f.PlaceHold(ctx, "acme", Scope{Run: 6}, ""))
	Must(f.LiftHold(ctx, "acme", Must(f.PlaceHold(ctx, "acme", Scope{Run: 6}, "")), "")) // at a higher seq than the next lifting
	Must(f.Recover(ctx, RecoverOptions{Retire: map[string]string{"acme": "next"}}))
	Must(f.SetRetention(ctx, "next", Policy{Events: "1mo", Archive: f.archive()}))
	f.applyOn("2026-09-01")
	lifted := Must(f.LiftHold(ctx, "acme", held, ""))
	Equal(t, f.applyOn("2026-09-01").Details > 0, true, "what the hold has kept is erased")

	for _, day := range []string{"2026-11-01", "2027-01-01"} {
		f.setClock(day)
		Equal(t, Must(f.ApplyRetention(ctx, "next", RetentionOptions{})).PrunedTo >= lifted.Seq, true, "the lifting is pruned")
		Equal(t, Must(f.Holds(ctx, "acme"))[0].LiftedBy, lifted.Seq, "the event that has lifted the hold, on "+day)
	}
	Equal(t, f.check(), "verified", "the check")
}

func TestNothingHidesAmongPrunedEvents(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, token := f.token("ana")
	Must(f.RevokeToken(ctx, "acme", token.ID))
	f.busy()
	f.keepAMonth()
	for _, table := range []string{"events", "runs", "tokens", "session_history"} {
		OK(t, f.sql(`CREATE TABLE old_`+table+` AS SELECT * FROM deedlog_`+table+` WHERE tenant = 'acme'`))
	}
	f.applyOn("2026-08-01")
	f.sealedRun(RunOptions{}, said("live"))
	restore := f.backUp()
	const runIsSwapped = `DELETE FROM deedlog_runs WHERE tenant = 'acme';
		INSERT INTO deedlog_runs SELECT * FROM old_runs WHERE run = (SELECT min(run) FROM old_runs WHERE seal_seq > 0)`
	const firstIsBack = `UPDATE deedlog_pruned SET deleted_to = 0; INSERT INTO deedlog_events SELECT * FROM old_events WHERE seq = 1;`
	for statement, want := range map[string]string{
		firstIsBack: "verified", // as after a crash
		firstIsBack + `UPDATE deedlog_events SET actor = 'x' WHERE seq = 1 AND tenant = 'acme'`:          "failed hash-mismatch@1",
		firstIsBack + `INSERT INTO deedlog_tokens SELECT * FROM old_tokens`:                              "failed index-mismatch@1",
		firstIsBack + `UPDATE deedlog_events SET sig = zeroblob(64) WHERE seq = 1 AND tenant = 'acme'`:   "failed event-sig-invalid@1",
		firstIsBack + `UPDATE deedlog_events SET nodes = zeroblob(32) WHERE seq = 1 AND tenant = 'acme'`: "failed log-inconsistent@1",
		runIsSwapped:                 "failed index-mismatch",
		`DELETE FROM deedlog_pruned`: "failed index-mismatch",
		`INSERT INTO deedlog_runs SELECT * FROM old_runs`:                       "failed index-mismatch",
		`INSERT INTO deedlog_session_history SELECT * FROM old_session_history`: "failed index-mismatch",
	} {
		f.tamper(statement)
		got := f.check()
		Equal(t, strings.HasPrefix(got, want), true, got+" starts with "+want+", after "+statement)
		if strings.Contains(want, "index-mismatch") {
			f.reindexed()
			Equal(t, f.check(), "verified", "the check after a reindex")
		}
		restore()
	}
}

func TestPruningWhileOthersRecordAndCheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for range 5 {
		f.busy()
		f.append("acme", 200)
	}
	f.keepAMonth()
	f.setClock("2026-08-01")
	failures := make(chan error, 3)
	for range 2 {
		other := f.open()
		defer other.Close()
		go func() {
			_, err := other.ApplyRetention(ctx, "acme", RetentionOptions{})
			failures <- err
		}()
	}
	for i := 0; len(failures) < 2; i++ {
		OK(t, f.Observe(ctx, "acme", RunOptions{Session: fmt.Sprint("s", 1+i%5)}, Observation{Steps: []Step{said("a")}, Start: "resume"}))
		Equal(t, f.check(), "verified", "a check meanwhile")
		Must(f.Summary(ctx, "acme", SummaryOptions{}))
	}
	OK(t, errors.Join(<-failures, <-failures))
	Equal(t, Must(f.Retention(ctx, "acme")).Events.Due, 0, "the events that are due")
	Equal(t, f.reindexed(), 0, "the rows that a reindex finds wrong")
	f.whole()
}
