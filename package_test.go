package deedlog

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// june has four events in June, and four in July.
func june(t *testing.T) *fixture {
	f := newFixture(t)
	for _, day := range []string{"2026-06-02", "2026-06-30", "2026-07-01", "2026-07-02"} {
		f.setClock(day)
		f.append("acme", 2)
	}
	return f
}

// documents writes the least that the verifier reads, with an anchor that change may falsify.
func documents(change func(*format.LedgerAnchor)) func(string, bool, string) error {
	return func(path string, _ bool, dir string) error {
		zipped := Must(zip.OpenReader(path))
		defer zipped.Close()
		anchor := Must(format.ParseManifest(Must(fs.ReadFile(zipped, zipped.File[len(zipped.File)-1].Name)))).Anchor("verified")
		report := anchor.ReportHead()
		if change != nil {
			change(&anchor)
		}
		var props []string
		for _, p := range anchor.Properties() {
			props = append(props, fmt.Sprintf(`{"name":%q,"ns":%q,"value":%q}`, p[0], format.OSCALNamespace, p[1]))
		}
		return os.CopyFS(dir, fstest.MapFS{
			"report.html":        {Data: append(report, "<p>2 failures"...)},
			"oscal/results.json": {Data: fmt.Appendf(nil, `{"r":{"metadata":{"props":[%s]},"state":"not-satisfied"}}`, strings.Join(props, ","))},
			"events.csv":         {Data: bytes.Repeat([]byte("a,b\n"), 300_000)},
		})
	}
}

func filesOf(path string) fstest.MapFS {
	zipped, files := Must(zip.OpenReader(path)), fstest.MapFS{}
	defer zipped.Close()
	for _, file := range zipped.File {
		files[file.Name] = &fstest.MapFile{Data: Must(fs.ReadFile(zipped, file.Name))}
	}
	return files
}

func (f *fixture) packaged(opts PackageOptions) fstest.MapFS {
	path := f.newPath() + ".zip"
	if opts.Documents == nil {
		opts.Documents = documents(nil)
	}
	Must(f.Package(ctx, "acme", path, opts))
	return filesOf(path)
}

func (f *fixture) unpacked(files fs.FS, opts verify.Options) *verify.Report {
	if opts.Trust == nil {
		opts.Trust = Must(f.Trust(ctx))
	}
	return Must(verify.FS(ctx, files, opts))
}

func firstReason(r *verify.Report) string {
	if len(r.Findings) == 0 {
		return string(r.Verdict) + " " + string(r.Evidence)
	}
	return string(r.Verdict) + " " + r.Findings[0].Reason
}

func TestAPackageIsSealedByAnEvent(t *testing.T) {
	f := june(t)
	held := f.checkpoint("acme")
	files := f.packaged(PackageOptions{Period: "2026-06", Framework: "soc2", Checkpoints: [][]byte{held}})
	r := f.unpacked(files, verify.Options{Checkpoints: [][]byte{held}})
	Equal(t, firstReason(r)+" "+r.Period+" "+string(r.Claims.Completeness), "verified package 2026-06-01..2026-07-01 proven", "the report")
	Equal(t, fmt.Sprint(*r.Package), "{2026-06-01..2026-07-01 false soc2 10 2026-07-02T00:00:00.000000000Z [events.csv oscal/results.json report.html]}", "the package")
	Equal(t, strings.HasSuffix(f.actions(), "audit.checkpoint deedlog.package audit.checkpoint"), true, f.actions())
	Equal(t, f.check(), "verified", "the ledger")
	for name, file := range files {
		Equal(t, bytes.Contains(file.Data, []byte(format.TrustFormat)), false, name+" is a trust file")
	}
	for period, want := range map[string]string{"2026-06-30": "verified package", "2026-Q2": "not-established period-incomplete"} {
		Equal(t, firstReason(f.unpacked(files, verify.Options{Period: period})), want, "with "+period)
	}
	Equal(t, firstReason(Must(verify.FS(ctx, files, verify.Options{}))), "not-established package", "with no trust file")
	Equal(t, f.unpacked(files, verify.Options{Trust: Must(june(t).Trust(ctx))}).Package, nil, "under another ledger's trust file")
}

func TestAPackageOfAPeriodThatHasNotEnded(t *testing.T) {
	f := june(t)
	files := f.packaged(PackageOptions{Period: "2026-07"})
	r := f.unpacked(files, verify.Options{})
	Equal(t, fmt.Sprint(firstReason(r), r.Package.Interim, r.Period, r.Claims.Completeness), "verified packagetruenot-established", "the report")
	Equal(t, firstReason(f.unpacked(files, verify.Options{Period: "2026-07"})), "not-established period-incomplete", "asked for the whole")
	f.append("acme", 1)
	held := [][]byte{f.checkpoint("acme")}
	Equal(t, f.unpacked(f.packaged(PackageOptions{Period: "2026", Checkpoints: held}), verify.Options{Checkpoints: held}).Claims.Completeness, verify.Unproven, "its completeness")
	f.append("acme", 1)
	Equal(t, firstReason(f.unpacked(files, verify.Options{Checkpoints: [][]byte{f.checkpoint("acme")}})), "not-established checkpoint-unjoined", "a later checkpoint")
}

// forgeSeal seals a package whose archive ends at a seq, whatever it says of its period.
func (f *fixture) forgeSeal(m *format.Package, end uint64) {
	subject := format.Upkeep(format.ActionPackage)
	subject.TargetKind, subject.TargetID = "period", m.Period
	OK(f.t, f.engine.Log("acme").Write(ctx, func(tx *store.Tx) error {
		tx.Append(store.Draft{Subject: subject, Meta: []byte("{}"), PayloadHash: m.PayloadHash()})
		return nil
	}))
	var seal format.Inclusion
	OK(f.t, format.Decode(Must(f.ProveEvent(ctx, "acme", Must(f.Size(ctx, "acme")), ProveOptions{})).File, &seal))
	joined := Must(f.engine.Log("acme").Tree(ctx).Consistency(end, sizeOf([]byte(seal.Log.Checkpoint))))
	m.Seal = &format.PackageSeal{Included: seal.Log.Included, Checkpoint: seal.Log.Checkpoint, Consistency: joined}
}

// Whoever holds the keys can seal any range as a period that had not ended.
func TestAnInterimPackageExcusesOnlyWhatWasStillToCome(t *testing.T) {
	for _, c := range []struct {
		from, to uint64
		period   string
		want     string
	}{{1, 2, "2026-06", "it was sealed after that"}, {6, 8, "2026-07", "earlier events of the period"}, {4, 6, "2026-07", ""}} {
		f := june(t)
		path := f.newPath() + ".zip"
		out := Must(archive.CreatePackage(path))
		f.writeUnder(out.Archive, format.Span{From: c.from, To: c.to}, string(f.checkpoint("acme")))
		m := &format.Package{Format: format.PackageFormat, Origin: "example/acme", Period: Must(format.ParsePeriod(c.period)).String(), Interim: true}
		OK(t, out.Fill(ctx, m))
		f.forgeSeal(m, c.to)
		OK(t, out.Publish(m))
		if r := f.unpacked(filesOf(path), verify.Options{}); c.want == "" {
			Equal(t, firstReason(r), "verified package", "the start of a period")
		} else {
			Equal(t, firstReason(r) == "not-established period-incomplete" && strings.Contains(r.Findings[0].Detail, c.want), true, fmt.Sprint(r.Findings))
		}
	}
	f := june(t)
	_, err := f.Package(ctx, "acme", f.newPath()+".zip", PackageOptions{Period: "2026-07", Documents: func(string, bool, string) error { f.setClock("2026-08-01"); return nil }})
	Refused(t, err, "the period ended while")
	Equal(t, strings.Contains(f.actions(), format.ActionPackage), false, "a seal is recorded")
}

func TestEachChangeToAPackage(t *testing.T) {
	f := june(t)
	good := f.packaged(PackageOptions{Period: "2026-06"})
	withheld := f.packaged(PackageOptions{Period: "2026-06", WithholdMeta: true})
	plain := f.newPath() + ".zip"
	Must(f.Export(ctx, plain, ExportOptions{Period: "2026-06"}))
	const manifest = format.PackageManifest
	edit := func(name, old, text string) func(fstest.MapFS) {
		return func(p fstest.MapFS) {
			Equal(t, bytes.Contains(p[name].Data, []byte(old)), true, name+" has "+old)
			p[name] = &fstest.MapFile{Data: bytes.Replace(p[name].Data, []byte(old), []byte(text), 1)}
		}
	}
	relist := func(change func(m *format.Package)) func(fstest.MapFS) {
		return func(p fstest.MapFS) {
			m := Must(format.ParsePackage(p[manifest].Data))
			change(m)
			p[manifest] = &fstest.MapFile{Data: append(format.Encode(m), '\n')}
		}
	}
	move := func(from, to string) func(fstest.MapFS) {
		return func(p fstest.MapFS) {
			for _, name := range slices.Collect(maps.Keys(p)) {
				if rest, ok := strings.CutPrefix(name, from); ok {
					p[to+rest] = p[name]
					delete(p, name)
				}
			}
		}
	}
	add := func(names ...string) func(fstest.MapFS) {
		return func(p fstest.MapFS) {
			for _, name := range names {
				p[name] = &fstest.MapFile{Data: []byte("x")}
			}
		}
	}
	var litter []string
	for i := range 300 {
		litter = append(litter, fmt.Sprint("._", i))
	}
	other := Must(format.ParsePackage(withheld[manifest].Data))
	for what, c := range map[string]struct {
		change func(fstest.MapFS)
		want   string
	}{
		"a finding":                {edit("oscal/results.json", "not-satisfied", "satisfied"), "failed package-file-mismatch"},
		"the report":               {edit("report.html", "2 failures", "0 failures"), "failed package-file-mismatch"},
		"a longer table":           {edit("events.csv", "a", "aa"), "failed package-file-mismatch"},
		"an event":                 {edit("archive/acme/seg-000000000001-000000000005.jsonl", "12.5", "13.5"), "failed hash-mismatch"},
		"no report":                {func(p fstest.MapFS) { delete(p, "report.html") }, "failed package-file-mismatch"},
		"a folder for the report":  {func(p fstest.MapFS) { p["report.html"] = &fstest.MapFile{Mode: fs.ModeDir} }, "failed package-file-mismatch"},
		"no manifest":              {func(p fstest.MapFS) { delete(p, manifest) }, "failed bad-package"},
		"the archive elsewhere":    {move("archive/", "evidence/"), "failed bad-package"},
		"the archive at the top":   {move("archive/", ""), "failed bad-package"},
		"a plain export for it":    {func(p fstest.MapFS) { move("archive/acme/", "._")(p); maps.Copy(p, filesOf(plain)) }, "failed bad-package"},
		"no manifest, other names": {func(p fstest.MapFS) { delete(p, manifest); move("oscal/", "o/")(p); move("report", "r")(p) }, "not-established package-file-unlisted"},
		"a relaid manifest":        {edit(manifest, ":", ": "), "failed bad-package"},
		"no seal":                  {relist(func(m *format.Package) { m.Seal = nil }), "failed bad-package"},
		"a name that leads out":    {relist(func(m *format.Package) { m.Files[0].Name = "../x" }), "failed bad-package"},
		"a shorter list":           {relist(func(m *format.Package) { m.Files = m.Files[1:] }), "failed package-seal-invalid"},
		"another framework":        {relist(func(m *format.Package) { m.Framework = "x" }), "failed package-seal-invalid"},
		"another package's seal":   {relist(func(m *format.Package) { m.Seal = other.Seal }), "failed package-seal-invalid"},
		"another seal's proof":     {relist(func(m *format.Package) { m.Seal.Checkpoint = other.Seal.Checkpoint }), "failed inclusion-invalid"},
		"no consistency":           {relist(func(m *format.Package) { m.Seal.Consistency = nil }), "failed log-inconsistent"},
		"another package's events": {func(p fstest.MapFS) { maps.Copy(p, withheld); p[manifest] = good[manifest] }, "failed package-mismatch"},
		"a further report":         {add("report-final.html"), "not-established package-file-unlisted"},
		"one behind much litter":   {add(append(litter, "z.html")...), "not-established package-file-unlisted"},
		"one in the archive":       {add("archive/report.html"), "not-established package-file-unlisted"},
		"one in a hidden folder":   {add(".x/report.html"), "not-established package-file-unlisted"},
		"one beside its folder":    {func(p fstest.MapFS) { move("", "q2/")(p); add("report.html")(p) }, "not-established package-file-unlisted"},

		"a file manager's litter": {add(".DS_Store", "oscal/Thumbs.db", "~$events.csv", "__MACOSX/oscal/._results.json"), "verified package"},
		"a folder around it":      {move("", "q2/"), "verified package"},
	} {
		files := maps.Clone(good)
		c.change(files)
		Equal(t, firstReason(f.unpacked(files, verify.Options{})), c.want, what)
	}
	Equal(t, firstReason(f.unpacked(Must(fs.Sub(good, "archive")), verify.Options{})), "verified archive", "the archive alone")

	trust := Must(f.Trust(ctx))
	for i := 0; i < len(good[manifest].Data); i += 7 {
		files, text := maps.Clone(good), bytes.Clone(good[manifest].Data)
		text[i] ^= 1
		files[manifest] = &fstest.MapFile{Data: text}
		// Only a signature line that no longer has a pinned key's id is passed over.
		if r := f.unpacked(files, verify.Options{Trust: trust}); r.Verdict == verify.Verified {
			Equal(t, bytes.Contains(text[max(i-30, 0):i+20], []byte("— ")), true, fmt.Sprintf("a change at byte %d verifies", i))
		}
	}
}

func TestDocumentsMustNameTheirArchive(t *testing.T) {
	f := june(t)
	for _, change := range []func(*format.LedgerAnchor){
		func(a *format.LedgerAnchor) { a.Manifest[0]++ }, func(a *format.LedgerAnchor) { a.Seq++ },
		func(a *format.LedgerAnchor) { a.Hash[0]++ }, func(a *format.LedgerAnchor) { a.Integrity = "failed" },
	} {
		r := f.unpacked(f.packaged(PackageOptions{Period: "2026-06", Documents: documents(change)}), verify.Options{})
		Equal(t, firstReason(r)+" "+r.Findings[0].File, "failed package-mismatch oscal/results.json", "a false anchor, truly sealed")
	}
	bare := func(_ string, _ bool, dir string) error {
		return os.WriteFile(filepath.Join(dir, "report.html"), []byte("<p>"), 0o600)
	}
	Equal(t, firstReason(f.unpacked(f.packaged(PackageOptions{Period: "2026-06", Documents: bare}), verify.Options{})), "failed package-mismatch", "a report with none")
}

func TestAPackageAndTheKeys(t *testing.T) {
	f := june(t)
	before := Must(f.Trust(ctx))
	rotating := func(path string, interim bool, dir string) error {
		return errors.Join(f.RotateKey(ctx), documents(nil)(path, interim, dir))
	}
	files := f.packaged(PackageOptions{Period: "2026-06", Documents: rotating})
	Equal(t, firstReason(f.unpacked(files, verify.Options{})), "verified package", "sealed by the next key")
	r := f.unpacked(files, verify.Options{Trust: before})
	Equal(t, fmt.Sprint(firstReason(r), r.TrustMayBeWrong), "failed package-seal-invalidtrue", "under the trust file from before")

	// A checkpoint with the required key that is joined to the archive alone does not vouch for the documents.
	Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44"))
	f.append("acme", 1)
	later := f.checkpoint("acme")
	r = f.unpacked(files, f.joined(5, later))
	Equal(t, firstReason(r)+" "+r.Findings[0].File, "not-established requirement-unmet "+format.PackageManifest, "joined to the archive")
	sealed := sizeOf([]byte(Must(format.ParsePackage(files[format.PackageManifest].Data)).Seal.Checkpoint))
	Equal(t, firstReason(f.unpacked(files, f.joined(sealed, later))), "verified package", "joined to the seal")
}

func TestAPackageThatFailsLeavesNothing(t *testing.T) {
	f, dir := june(t), t.TempDir()
	path, opts := filepath.Join(dir, "p.zip"), PackageOptions{Period: "2026-06", Documents: func(string, bool, string) error { return errors.New("no ink") }}
	_, err := f.Package(ctx, "acme", path, opts)
	Refused(t, err, "no ink")
	opts.Documents = documents(nil)
	mend := f.failInserts("deedlog_events")
	_, err = f.Package(ctx, "acme", path, opts)
	Refused(t, err, "the disk is full")
	mend()
	Equal(t, len(Must(os.ReadDir(dir))), 0, "what is left")
	Equal(t, strings.Contains(f.actions(), format.ActionPackage), false, "a seal is recorded")

	Must(f.Package(ctx, "acme", path, opts))
	_, err = f.Package(ctx, "acme", path, opts)
	Refused(t, err, "overwrites nothing")
	Equal(t, len(Must(os.ReadDir(dir))), 1, "what is left")
}
