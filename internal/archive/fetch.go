package archive

import (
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
func Fetch(
	ctx context.Context, b *cloud.Bucket, tenant string, span format.Span, path string, progress func(done, total int64),
) (f Fetched, err error) {
	if tenant != "" {
		tenant += "/"
	}
	listed, err := List(ctx, b, tenant)
	if err != nil {
		return f, err
	}
	var whole []Stored
	for _, s := range listed {
		overlaps := s.To >= span.From && s.From <= span.To
		if !overlaps {
			continue
		}
		f.noteOddities(s)
		if len(s.Manifests) > 0 {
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
			locks = append(locks, r.Until)
			if r.Mode == cloud.Governance {
				f.Governed++
			}
		}
		f.Segments++
		progress(int64(f.Segments), int64(len(whole)))
	}
	f.noteLocks(locks)
	return f, out.Publish()
}

// noteLocks gets the end of each file's lock, and warns of those that do not protect it.
func (f *Fetched) noteLocks(ends []time.Time) {
	f.LockedUntil = slices.MinFunc(ends, time.Time.Compare)
	ended := slices.DeleteFunc(ends, time.Now().Before)
	if len(ended) > 0 {
		const text = "The bucket shows no lock on %s. It has ended, or you may not s3:GetObjectRetention."
		f.Warnings = append(f.Warnings, fmt.Sprintf(text, usertext.Count(len(ended), "file", "files")))
	}
	if f.Governed > 0 {
		const text = "The lock on %s is in governance mode: those whom the bucket allows can delete or replace them, and leave no sign."
		f.Warnings = append(f.Warnings, fmt.Sprintf(text, usertext.Count(f.Governed, "file", "files")))
	}
}

// noteOddities notes a segment's delete markers and extra versions, and whether it lacks a manifest.
func (f *Fetched) noteOddities(s Stored) {
	name := fmt.Sprintf("Events %d to %d of tenant %s", s.From, s.To, s.Tenant)
	if s.Markers > 0 {
		f.Meddled = append(f.Meddled, fmt.Sprintf("%s have %s.", name, usertext.Count(s.Markers, "delete marker", "delete markers")))
	}
	if extra := max(len(s.Manifests)-1, 0) + max(len(s.Events)-1, 0); extra > 0 {
		versions := usertext.Count(extra, "version", "versions")
		f.Meddled = append(f.Meddled, fmt.Sprintf("%s have %s beside those that were exported.", name, versions))
	}
	if len(s.Manifests) == 0 {
		f.Warnings = append(f.Warnings, name+" have no manifest, and are left out. An export is under way, or was cut short.")
	}
}

// copyTo returns the files' locks.
func (s Stored) copyTo(ctx context.Context, b *cloud.Bucket, out Output) (locks []cloud.Retention, err error) {
	manifest, err := s.Manifest(ctx, b)
	if err != nil {
		return nil, err
	}
	w, err := out.Next(manifest.Name)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(manifest.Data); err != nil {
		return nil, err
	}
	locks = append(locks, manifest.Retention)
	if len(s.Events) == 0 {
		return locks, nil // the verifier reports events that are gone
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
	name := s.name(s.EventsFile())
	events, err := getVersion(ctx, b, cloud.Object{Name: name, Version: version, File: temp.Name()})
	if err != nil {
		return nil, err
	}
	w, err = out.Next(name)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(w, temp)
	return append(locks, events.Retention), err
}
