// Package importer records files of agent history in a ledger.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// A Summary says what an import did.
type Summary struct {
	Files     int            `json:"files"`      // that were read
	Telemetry int            `json:"otlp_files"` // among those
	Sessions  int            `json:"sessions"`
	Steps     int            `json:"steps"` // that were new
	Kinds     map[string]int `json:"kinds"` // of the new steps
	Sealed    int            `json:"sealed_runs"`
	Unparsed  int            `json:"unparsed_lines"`
	Skipped   int            `json:"skipped_files"`
	Warnings  []string       `json:"warnings"`
	// Unknown counts the lines of a type that no reader knows, and UnknownTypes those of each such type.
	Unknown      int            `json:"unknown_lines"`
	UnknownTypes map[string]int `json:"unknown_types"`
	// Edited lists the transcripts that are no longer as they were imported.
	Edited []string `json:"edited_files"`
	// Failures names the input that was not recorded. The rest was.
	Failures []string `json:"failures"`
	// LastKey is that of the last step which is known to be recorded. It is for [Options.After].
	LastKey string `json:"-"`
}

// Options configures an import.
type Options struct {
	Suite string
	// Backfill is set if the vault takes all content of steps that are recorded already.
	Backfill bool
	// User, if set, is the person whose transcripts these are.
	User string
	// LedgerDir is the ledger's folder, whose database and keys are never read
	// as input.
	LedgerDir string
	// After is the LastKey of an earlier import of the same single file. The steps up to there are
	// not offered to the ledger again, and the file is not searched for edits.
	After string
	// Tagger, if set, tags the calls of clients whose hooks give no ids.
	Tagger source.Tagger
	// Progress is told how many bytes have been read.
	Progress func(done, total int64)
}

// One commit takes this much.
const (
	batchSteps = 1024
	batchBytes = 32 << 20
)

type sessionID struct{ source, id string }

type importer struct {
	Options
	ledger  Target
	summary Summary

	session sessionID
	batch   []pending
	size    int
	// isSkipping is set until the step with the key After has been read.
	isSkipping bool

	lastKeys  map[sessionID]string // of each session's newest step that is no addition
	unamended bool                 // set if an amendment was left out, because the server cannot tell that it is safe

	runs      map[sessionID]uint64 // 0 if it has no open run
	displaced displaced
	own       []fs.FileInfo // the ledger's files

	comparing   bool // false if the server cannot
	sizeAtStart uint64
	file        fileReadings
	readings    []*reading // of the files before
}

func newImporter(ledger Target, opts Options) *importer {
	return &importer{
		Options:  opts,
		ledger:   ledger,
		summary:  Summary{Kinds: map[string]int{}, UnknownTypes: map[string]int{}},
		runs:     map[sessionID]uint64{},
		lastKeys: map[sessionID]string{},
	}
}

// Import records what is new in files and folders, and seals the runs of the
// sessions that it read. After an error or a crash, running it again finishes
// the job.
func Import(ctx context.Context, ledger Target, paths []string, opts Options) (Summary, error) {
	im := newImporter(ledger, opts)
	im.summary.LastKey, im.isSkipping = opts.After, opts.After != ""
	files, err := im.list(paths)
	if err != nil {
		return Summary{}, fmt.Errorf("%w\nNothing was imported. The clients keep their history in %s", err, UsualFolders)
	}
	if err := im.startComparing(ctx); err != nil {
		return Summary{}, err
	}
	progress := newByteCounter(files, opts.Progress)
	for _, f := range files {
		end := progress.done + f.size
		if err := im.importFile(ctx, f, progress); err != nil {
			return im.summary, err
		}
		progress.done = end
	}
	if im.isSkipping {
		opts.After = "" // the file has been rewritten
		return Import(ctx, ledger, paths, opts)
	}
	if err := im.recordEdits(ctx); err != nil {
		return im.summary, err
	}
	if im.summary.Files == 0 && len(im.summary.Edited) == 0 && len(im.summary.Failures) == 0 {
		im.fail("there is no history of %s, and no OTLP file, in %s", clientTitles, strings.Join(paths, ", "))
	}
	if warning := im.displaced.warning(); warning != "" {
		im.warn("%s", warning)
	}
	if im.unamended {
		im.warn("Some steps that were recorded before are left as they were read then, " +
			"since the server does not say whether they have been erased.")
	}
	im.summary.Sessions = len(im.runs)
	err = im.seal(ctx)
	return im.summary, err
}

func (im *importer) warn(text string, args ...any) {
	im.summary.Warnings = append(im.summary.Warnings, fmt.Sprintf(text, args...))
}

func (im *importer) fail(text string, args ...any) {
	im.summary.Failures = append(im.summary.Failures, fmt.Sprintf(text, args...))
}

// importFile returns only the ledger's errors. A bad file costs no other.
func (im *importer) importFile(ctx context.Context, f file, progress io.Writer) error {
	im.file = fileReadings{path: f.path, byThread: map[thread]*reading{}}
	var ledgerErr error
	report, err := read(ctx, f, progress, func(s source.Step) error {
		if im.isSkipping {
			im.skip(s)
			return nil
		}
		ledgerErr = im.add(ctx, s)
		return ledgerErr
	})
	switch {
	case ledgerErr != nil:
		return ledgerErr
	case errors.Is(err, errOtherFormat) && f.named:
		im.fail("%s is %v", f.path, err)
	case errors.Is(err, errOtherFormat):
		im.summary.Skipped++
		if f.expected() {
			im.warn("Skipped %s: it is %v.", f.path, err)
		}
	case errors.Is(err, errEmpty):
		im.summary.Skipped++
		if f.named {
			im.warn("%s is empty.", f.path)
		}
	case err != nil:
		im.fail("%v", err)
	default:
		im.summary.Files++
		im.note(f, report)
	}
	if err := im.flush(ctx); err != nil {
		return err
	}
	readToEnd := err == nil || errors.Is(err, errEmpty)
	for _, r := range im.file.finish(source.ClearID(report.Session)) {
		r.incomplete = r.incomplete || !readToEnd
		im.readings = append(im.readings, r)
	}
	return nil
}

func (im *importer) note(f file, report source.Report) {
	im.summary.Unparsed += len(report.Unparsed)
	if len(report.Unparsed) > 0 {
		im.warn("%s: %s could not be parsed, and stands in the ledger as unparsed_line.", f.path, f.lineList(report.Unparsed))
	}
	for lineType, lines := range report.Unknown {
		im.summary.Unknown += lines
		im.summary.UnknownTypes[lineType] += lines
	}
	for _, field := range slices.Sorted(maps.Keys(report.Unreadable)) {
		im.warn("%s: the %s in %s cannot be read, so the step is recorded without it. %s",
			f.path, field, f.lineList(report.Unreadable[field]), formOf(field))
	}
	if len(report.Zoneless) > 0 {
		im.warn("%s: the time in %s has no zone, and was taken as UTC.", f.path, f.lineList(report.Zoneless))
	}
	if report.Telemetry {
		im.summary.Telemetry++
	}
	for _, why := range report.Refused {
		im.fail("%s: %s", f.path, why)
	}
	if more := report.MoreRefused; more > 0 {
		im.fail("%s: the same goes for %s", f.path, usertext.Count(more, "more request", "more requests"))
	}
	if report.Unfinished != 0 {
		im.warn("%s ends in the middle of line %d, which is left for the next import.", f.path, report.Unfinished)
	}
	if len(report.TooLong) > 0 {
		im.fail("%s: %s is over the limit of 256 MiB, and stands in the ledger as oversized_line with no content",
			f.path, f.lineList(report.TooLong))
	}
}

// formOf says how a field of a step should have been written.
func formOf(field string) string {
	if field == "time" {
		return "A time is written as in 2026-06-02T10:00:00Z."
	}
	return "It should be a whole number."
}

// lineList names some lines of the file. OpenCode's records have no numbers that a person could look up.
func (f file) lineList(numbers []int) string {
	switch {
	case f.form != stream && len(numbers) == 1:
		return "a record"
	case f.form != stream:
		return "each of " + usertext.Number(len(numbers)) + " records"
	case len(numbers) == 1:
		return "line " + firstFew(numbers)
	}
	return "each of lines " + firstFew(numbers)
}

func firstFew[T any](items []T) string {
	const shown = 5
	var texts []string
	for _, item := range items[:min(len(items), shown)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > shown {
		texts = append(texts, "and "+usertext.Number(len(items)-shown)+" more")
	}
	return strings.Join(texts, ", ")
}

// UnknownText says how many lines were of an unknown type, or is empty if none was.
func (s Summary) UnknownText() string {
	if s.Unknown == 0 {
		return ""
	}
	var types []string
	for _, name := range slices.Sorted(maps.Keys(s.UnknownTypes)) {
		types = append(types, fmt.Sprintf("%s (%s)", name, usertext.Number(s.UnknownTypes[name])))
	}
	lines := usertext.Count(s.Unknown, "line was", "lines were")
	return fmt.Sprintf("%s of a type that this release does not know: %s.", lines, firstFew(types))
}

func (im *importer) add(ctx context.Context, s source.Step) error {
	session := sessionID{s.Source, s.Session}
	if session != im.session || len(im.batch) >= batchSteps || im.size+s.Size() > batchBytes {
		if err := im.flush(ctx); err != nil {
			return err
		}
	}
	im.session = session
	im.size += s.Size()
	s.NameLocalProgram()
	im.Tagger.Tag(&s, s.Session)
	if lackedShape(s) {
		s.Was = s.Kind
	}
	s.DefaultUser(im.User)
	im.enqueue(s)
	return nil
}

// skip passes over a step that an earlier import has recorded.
func (im *importer) skip(s source.Step) {
	if !s.IsAddition && s.Content["source"] != nil {
		im.lastKeys[sessionID{s.Source, s.Session}] = s.Key
	}
	im.isSkipping = s.Key != im.After
}

func (im *importer) flush(ctx context.Context) error {
	if len(im.batch) == 0 {
		return nil
	}
	err := im.recordBatch(ctx)
	if last := im.batch[len(im.batch)-1]; err == nil && last.Name != editedName {
		im.summary.LastKey = last.Key
	}
	im.batch, im.size = nil, 0
	return err
}

// record offers steps of the current session to the ledger, and counts those that are new.
func (im *importer) record(ctx context.Context, steps []record.Step) ([]record.Receipt, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	opts := record.RunOptions{Session: im.session.id, Source: im.session.source, Suite: im.Suite}
	run, receipts, err := im.ledger.Record(ctx, opts, steps...)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	for i, receipt := range receipts {
		if receipt.Seq != 0 {
			im.summary.Steps++
			im.summary.Kinds[string(steps[i].Kind)]++
			im.displaced.add(steps[i].Time, now)
		}
	}
	im.runs[im.session] = run
	return receipts, nil
}

// seal also seals the runs that an interrupted import left open.
func (im *importer) seal(ctx context.Context) error {
	open := slices.DeleteFunc(slices.Sorted(maps.Values(im.runs)), func(run uint64) bool { return run == 0 })
	for _, run := range open {
		_, err := im.ledger.Seal(ctx, run, "imported")
		if errors.Is(err, record.ErrSealed) {
			continue // by another import of the same session
		}
		if err != nil {
			return err
		}
		im.summary.Sealed++
	}
	return nil
}

type byteCounter struct {
	done, total int64
	report      func(done, total int64)
}

func newByteCounter(files []file, report func(done, total int64)) *byteCounter {
	c := &byteCounter{report: report}
	for _, f := range files {
		c.total += f.size
	}
	return c
}

func (c *byteCounter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	if c.report != nil {
		c.report(c.done, c.total)
	}
	return len(p), nil
}
