// Package evidence verifies an archive or a package, and then reads what it verified.
//
// Nothing is read from evidence that did not verify, and no byte is read that the verifier
// has not seen: a file that changes in between is an error.
package evidence

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// Options says what to verify against, and what to read.
type Options struct {
	verify.Options
	// Tenant may be empty if the evidence has only one.
	Tenant string
	// Interim says that the period has not ended, so that the evidence need not hold all of it.
	Interim bool
	// ForReading says that the ledger's operator has just exported it, only to read it. A required
	// signature that it lacks is then no finding, and [Evidence.Pending] tells of it.
	ForReading bool
}

// Evidence is one tenant of an archive, with the verdict on that archive.
type Evidence struct {
	Report *verify.Report
	Tenant string
	Range  verify.Range
	// Period is nil for the whole range.
	Period  *format.Period
	Interim bool
	Anchor  format.LedgerAnchor
	// Pending, if set, says for people which required signatures are still missing.
	Pending string
	// ManifestName is the path of the last manifest, from the archive's folder.
	ManifestName string
	// Progress, if set, is told how far each reading has come.
	Progress func(done, total int64)

	container *input.Container
	files     *pinned
	segments  []segment
	last      *format.Manifest
	config    sequence.Config
}

type segment struct {
	format.Span
	folder string
}

// setScope settles the period, which is by default a package's own, and the tenant.
func (e *Evidence) setScope(period string) error {
	if sealed := e.Report.Package; sealed != nil && period == "" {
		period = sealed.Period
		e.Interim = sealed.Interim
	}
	if err := e.setPeriod(period); err != nil {
		return err
	}
	if err := e.chooseTenant(); err != nil {
		return err
	}
	if e.ClosedAhead() && e.Report.AsOf < format.Timestamp(e.Period.End) {
		e.Interim = true // whatever the ledger's dates say
	}
	return nil
}

// None stands for the evidence of a ledger that gave none, because it is empty or damaged.
func None(report *verify.Report, tenant, period string) (*Evidence, error) {
	e := &Evidence{Report: report, Tenant: tenant, Anchor: format.LedgerAnchor{Integrity: string(report.Verdict)}}
	return e, e.setPeriod(period)
}

func (e *Evidence) setPeriod(text string) error {
	if text == "" {
		return nil
	}
	period, err := format.ParsePeriod(text)
	e.Period = &period
	return err
}

func (e *Evidence) chooseTenant() error {
	tenants := slices.Sorted(maps.Keys(e.Report.Ranges))
	if e.Tenant == "" && len(tenants) == 1 {
		e.Tenant = tenants[0]
	}
	e.Range = e.Report.Ranges[e.Tenant]
	// Evidence that failed may lack the tenant for that very reason, and its verdict matters more.
	if len(tenants) == 0 || slices.Contains(tenants, e.Tenant) || e.Report.Verdict == verify.Failed {
		return nil
	}
	names := strings.Join(tenants, ", ")
	if e.Tenant != "" {
		return errkind.NotFound.Errorf("the evidence has no tenant %s, only %s", e.Tenant, names)
	}
	count := usertext.Count(len(tenants), "tenant", "tenants")
	return remedy.NameOneTenant.For(errkind.Invalid.Errorf("the evidence has %s (%s)", count, names))
}

// findSegments takes the tenant's segments from among the files that the verifier read.
func (e *Evidence) findSegments() {
	for _, name := range slices.Sorted(maps.Keys(e.files.blocks)) {
		folder, file := path.Split(name)
		span, isSegment := format.ParseSegmentName(file)
		if isSegment && file == span.ManifestFile() && path.Base(folder) == e.Tenant {
			e.segments = append(e.segments, segment{span, folder})
		}
	}
}

// readLastManifest fills in how documents name the evidence.
func (e *Evidence) readLastManifest() error {
	e.Anchor.Integrity = string(e.Report.Verdict)
	if len(e.segments) == 0 {
		return nil
	}
	last := e.segments[len(e.segments)-1]
	manifest, err := e.manifestOf(last)
	if err != nil && e.Report.Verdict == verify.Failed {
		return nil // the verifier has reported it
	}
	if err != nil {
		return err
	}
	e.last = manifest
	e.Anchor = manifest.Anchor(e.Anchor.Integrity)
	e.ManifestName = path.Join(e.Tenant, last.ManifestFile())
	return nil
}

func (e *Evidence) manifestOf(s segment) (*format.Manifest, error) {
	text, err := e.files.start(s.folder+s.ManifestFile(), format.MaxLine)
	if err != nil {
		return nil, err
	}
	return format.ParseManifest(text)
}

// Document returns up to limit bytes of a file that a verified package has sealed.
func (e *Evidence) Document(name string, limit int64) ([]byte, error) {
	if !e.Verified() || e.Report.Package == nil || !slices.Contains(e.Report.Package.Files, name) {
		return nil, errkind.NotFound.Errorf("the evidence has no sealed %s", name)
	}
	root := path.Join(e.segments[0].folder, "..", "..") // above the archive, which is above the tenant
	return e.files.start(path.Join(root, name), limit)
}

// Close ends the reading.
func (e *Evidence) Close() {
	if e.container != nil {
		e.container.Close()
	}
}

// Verified reports whether there are events, and they can be relied on.
func (e *Evidence) Verified() bool { return e.Report.Verdict == verify.Verified && e.last != nil }

// Scope says which records are read.
func (e *Evidence) Scope() string {
	if e.Period == nil {
		return "all records in the evidence"
	}
	firstDay := e.Period.Start.Format(time.DateOnly)
	lastDay := e.Period.End.AddDate(0, 0, -1).Format(time.DateOnly)
	scope := fmt.Sprintf("what was recorded from %s to %s, both included (UTC)", firstDay, lastDay)
	if e.Interim {
		scope += ", a period that had not ended"
	}
	return scope
}

// LostSteps returns a sentence about the events that have no details, if there are any.
func (e *Evidence) LostSteps() string {
	n := e.Range.Withheld + e.Range.Erased
	if n == 0 {
		return ""
	}
	return usertext.Count(n, "event has", "events have") + " no details, so no filter finds them and no count has them."
}

// ClosedAhead reports whether the period is closed by an event that is dated ahead of the verifier's time.
func (e *Evidence) ClosedAhead() bool {
	return e.Range.ClosingEvent != nil && e.Range.ClosingEvent.Ahead
}

// EndsAhead reports whether the last event is dated ahead of the verifier's time.
func (e *Evidence) EndsAhead() bool {
	asOf, _ := format.ParseTimestamp(e.Report.AsOf)
	return format.IsAhead(e.Range.LastAt, asOf)
}

// Cover returns the size of the checkpoint over verified evidence, the ids of the pinned keys
// that signed it and are not revoked, and those of them that the trust file requires.
func (e *Evidence) Cover() (size uint64, keys, required []string) {
	note, err := format.ParseNote(e.last.Cover)
	if err != nil {
		return 0, nil, nil
	}
	signatures, _ := e.config.CheckNote(note)
	for _, pinned := range e.config.Trust.CheckpointKeys {
		if pinned.Revoked || !slices.Contains(signatures.Keys, pinned.Key) {
			continue
		}
		keys = append(keys, pinned.Key.ID())
		if pinned.Required {
			required = append(required, pinned.Key.ID())
		}
	}
	return note.Size, keys, required
}

// LaterAnchors returns the anchors that cover verified evidence, and were recorded after it.
func (e *Evidence) LaterAnchors() []format.Anchor { return e.last.Anchors }

// Attested returns the size of an anchor's checkpoint, and what the trust file makes of it.
func (e *Evidence) Attested(anchor format.Anchor) (size uint64, a sequence.Attestation, witnesses []format.Cosignature) {
	note, err := format.ParseNote(anchor.Checkpoint)
	if err != nil {
		return 0, a, nil
	}
	signatures, _ := e.config.CheckNote(note)
	a, _ = e.config.CheckAnchor(anchor, signatures)
	return note.Size, a, signatures.Witnesses
}
