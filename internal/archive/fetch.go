package archive

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// Fetched describes what [Fetch] has copied.
type Fetched struct {
	Tenants  []string `json:"tenants"`
	Segments int      `json:"segments"`
	// LockedUntil is when the first lock ends. It is zero if a file shows none.
	LockedUntil time.Time `json:"locked_until,omitzero"`
	// Governed counts the files whose lock can be lifted.
	Governed int `json:"governed"`
	// Meddled lists the signs that someone has tried to delete or replace a file.
	Meddled  []string `json:"meddled"`
	Warnings []string `json:"warnings"`
}

// Fetch copies the segments that overlap a span to a new archive, as they were first
// written. It verifies nothing. With no tenant named it copies them all.
func Fetch(ctx context.Context, b *cloud.Bucket, tenant string, span format.Span, path string, progress func(done, total int64)) (f Fetched, err error) {
	if tenant != "" {
		tenant += "/"
	}
	listed, err := List(ctx, b, tenant)
	if err != nil {
		return f, err
	}
	var whole []Stored
	for _, s := range listed {
		if s.To >= span.From && s.From <= span.To && f.note(s) {
			whole = append(whole, s)
			f.Tenants = slices.Compact(append(f.Tenants, s.Tenant))
		}
	}
	if len(whole) == 0 {
		return f, fmt.Errorf("%s has no such segment; give the URL that the export was given", b)
	}
	out, err := Create(path, f.Tenants)
	if err != nil {
		return f, err
	}
	defer out.Discard()
	var locks []time.Time
	for _, s := range whole {
		retained, err := s.copyTo(ctx, b, out)
		if err != nil {
			return f, err
		}
		for _, r := range retained {
			if locks = append(locks, r.Until); r.Mode == cloud.Governance {
				f.Governed++
			}
		}
		f.Segments++
		progress(int64(f.Segments), int64(len(whole)))
	}
	f.LockedUntil = slices.MinFunc(locks, time.Time.Compare)
	if free := len(slices.DeleteFunc(locks, time.Now().Before)); free > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("The bucket shows no lock on %s. It has ended, or you may not s3:GetObjectRetention.", usertext.Count(free, "file", "files")))
	}
	if f.Governed > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("The lock on %s is in governance mode: those whom the bucket allows can delete or replace them, and leave no sign.", usertext.Count(f.Governed, "file", "files")))
	}
	return f, out.Publish()
}

// note says what is odd about a segment, and reports whether there is anything to copy.
func (f *Fetched) note(s Stored) bool {
	name := fmt.Sprintf("Events %d to %d of tenant %s", s.From, s.To, s.Tenant)
	if s.Markers > 0 {
		f.Meddled = append(f.Meddled, fmt.Sprintf("%s have %s.", name, usertext.Count(s.Markers, "delete marker", "delete markers")))
	}
	if extra := max(len(s.Manifests)-1, 0) + max(len(s.Events)-1, 0); extra > 0 {
		f.Meddled = append(f.Meddled, fmt.Sprintf("%s have %s beside those that were exported.", name, usertext.Count(extra, "version", "versions")))
	}
	if len(s.Manifests) == 0 {
		f.Warnings = append(f.Warnings, name+" have no manifest, and are left out. An export is under way, or was cut short.")
	}
	return len(s.Manifests) > 0
}

// copyTo returns the files' locks.
func (s Stored) copyTo(ctx context.Context, b *cloud.Bucket, out Output) (locks []cloud.Retention, err error) {
	manifest, err := s.Manifest(ctx, b)
	if err != nil {
		return nil, err
	}
	w, err := out.Next(manifest.Name)
	if err == nil {
		_, err = w.Write(manifest.Data)
	}
	if locks = append(locks, manifest.Retention); err != nil || len(s.Events) == 0 {
		return locks, err // the verifier reports events that are gone
	}
	version := manifest.Metadata[eventsVersion]
	if !slices.Contains(s.Events, version) { // as in a copy of the bucket
		version = s.Events[len(s.Events)-1]
	}
	temp, err := os.CreateTemp("", "deedlog-segment-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	events, getErr := getVersion(ctx, b, cloud.Object{Name: s.name(s.EventsFile()), Version: version, File: temp.Name()})
	w, err = out.Next(s.name(s.EventsFile()))
	if err = cmp.Or(getErr, err); err == nil {
		_, err = io.Copy(w, temp)
	}
	return append(locks, events.Retention), err
}
