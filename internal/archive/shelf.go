package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// A Shelf is one tenant's archive that grows by a segment at a time, in a folder or a bucket.
type Shelf interface {
	// Segments returns the spans of those that are whole, in order.
	Segments(ctx context.Context) ([]format.Span, error)
	// Add starts a segment.
	Add(ctx context.Context, span format.Span) (Output, error)
	// ReadBack copies a segment to a new archive.
	ReadBack(ctx context.Context, span format.Span, path string) error
	Close()
}

// OpenShelf refuses a folder that does not exist, since that may be a disk which is not mounted.
func OpenShelf(ctx context.Context, place, tenant string) (Shelf, error) {
	if cloud.IsBucket(place) {
		bucket, err := cloud.OpenBucket(ctx, place)
		return bucketShelf{bucket, tenant}, err
	}
	info, err := os.Stat(place)
	if err == nil && !info.IsDir() {
		err = errors.New("it is no folder")
	}
	if err != nil {
		return nil, fmt.Errorf("the archive %s cannot be used on this host: %w", place, err)
	}
	return folderShelf{place, tenant}, nil
}

type bucketShelf struct {
	*cloud.Bucket
	tenant string
}

func (s bucketShelf) Segments(ctx context.Context) (spans []format.Span, err error) {
	stored, err := List(ctx, s.Bucket, s.tenant+"/")
	for _, segment := range stored {
		if len(segment.Manifests) > 0 {
			spans = append(spans, segment.Span)
		}
	}
	return spans, err
}

// Add asks for no lock, and leaves that to the bucket's own rule.
func (s bucketShelf) Add(ctx context.Context, _ format.Span) (Output, error) {
	unlocked := cloud.Object{Once: true}
	return &Upload{ctx: ctx, bucket: s.Bucket, events: unlocked, manifest: unlocked}, nil
}

func (s bucketShelf) ReadBack(ctx context.Context, span format.Span, path string) error {
	_, err := Fetch(ctx, s.Bucket, s.tenant, span, path, func(int64, int64) {})
	return err
}

type folderShelf struct{ path, tenant string }

func (s folderShelf) file(name string) string { return filepath.Join(s.path, s.tenant, name) }

func (s folderShelf) Close() {}

// files returns the spans that have a file, and whether that is their manifest.
func (s folderShelf) files(visit func(span format.Span, isManifest bool) error) error {
	entries, err := os.ReadDir(s.file(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		span, isSegment := format.ParseSegmentName(entry.Name())
		if !isSegment {
			continue
		}
		if err := visit(span, entry.Name() == span.ManifestFile()); err != nil {
			return err
		}
	}
	return nil
}

func (s folderShelf) Segments(context.Context) (spans []format.Span, err error) {
	err = s.files(func(span format.Span, isManifest bool) error {
		if isManifest {
			spans = append(spans, span)
		}
		return nil
	})
	return spans, err
}

// Add first removes what a crash has left of an earlier try.
func (s folderShelf) Add(_ context.Context, span format.Span) (Output, error) {
	err := s.files(func(other format.Span, isManifest bool) error {
		_, err := os.Lstat(s.file(other.ManifestFile()))
		if other.From == span.From && !isManifest && errors.Is(err, fs.ErrNotExist) {
			return os.Remove(s.file(other.EventsFile()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	hidden := filepath.Join(s.path, ".partial-"+s.tenant)
	if err := os.RemoveAll(hidden); err != nil {
		return nil, err
	}
	return shelving{&folder{hidden: hidden}, s, span}, nil
}

// A shelving is a segment on its way to a folder.
type shelving struct {
	*folder
	shelf folderShelf
	span  format.Span
}

// Publish moves the manifest last. A crash before that leaves events that count for nothing.
func (o shelving) Publish() error {
	if err := o.endFile(); err != nil {
		return err
	}
	if err := durable.MkdirAllMode(o.shelf.file(""), 0o777); err != nil {
		return err
	}
	for _, name := range []string{o.span.EventsFile(), o.span.ManifestFile()} {
		if err := refuseExisting(o.shelf.file(name)); err != nil {
			return err
		}
		if err := durable.Rename(filepath.Join(o.hidden, o.shelf.tenant, name), o.shelf.file(name)); err != nil {
			return err
		}
	}
	return nil
}

// ReadBack also syncs the folder, since a crash may have come just before that.
func (s folderShelf) ReadBack(_ context.Context, span format.Span, path string) error {
	if err := errors.Join(durable.SyncDir(s.file("")), durable.SyncDir(s.path)); err != nil {
		return err
	}
	copied := &folder{hidden: path}
	for _, name := range []string{span.EventsFile(), span.ManifestFile()} {
		if err := copyFile(copied, s.tenant+"/"+name, s.file(name)); err != nil {
			return errors.Join(err, copied.endFile())
		}
	}
	return copied.endFile()
}

func copyFile(to Output, name, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := to.Next(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}
