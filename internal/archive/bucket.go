package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
)

// In a bucket, each segment is a whole export, and its manifest is put last. Object Lock
// keeps a version and not a name: anyone who may write can put another version over it,
// or a delete marker. So all is read by version, and a manifest's first version counts.

// eventsVersion is the metadata in which a manifest names the version of its events.
const eventsVersion = "deedlog-events-version"

// A Stored segment is what a bucket has under its two names.
type Stored struct {
	Tenant string
	format.Span
	Manifests, Events []string // versions, newest first
	Markers           int
}

func (s Stored) name(file string) string { return s.Tenant + "/" + file }

// List returns, in order, the segments whose names start with prefix.
func List(ctx context.Context, b *cloud.Bucket, prefix string) ([]Stored, error) {
	versions, err := b.Versions(ctx, prefix)
	if err != nil {
		return nil, err
	}
	found := map[string]Stored{}
	for _, v := range versions {
		tenant, file, _ := strings.Cut(prefix+v.Name, "/")
		span, ok := format.ParseSegmentName(file)
		if !ok || format.CheckName("tenant", tenant) != nil {
			continue
		}
		key := tenant + "/" + span.EventsFile()
		s := found[key]
		s.Tenant = tenant
		s.Span = span
		switch {
		case v.Marker:
			s.Markers++
		case file == span.EventsFile():
			s.Events = append(s.Events, v.ID)
		default:
			s.Manifests = append(s.Manifests, v.ID)
		}
		found[key] = s
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Stored) int {
		return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	}), nil
}

// Manifest reads the first version of the manifest of a segment that has one.
func (s Stored) Manifest(ctx context.Context, b *cloud.Bucket) (cloud.Object, error) {
	return getVersion(ctx, b, cloud.Object{Name: s.name(s.ManifestFile()), Version: s.Manifests[len(s.Manifests)-1]})
}

func getVersion(ctx context.Context, b *cloud.Bucket, o cloud.Object) (cloud.Object, error) {
	got, err := b.Get(ctx, o)
	if err == nil && got.Absent {
		err = fmt.Errorf("%s lists the version %q of %s, and does not return it", b, o.Version, o.Name)
	}
	return got, err
}

// An Upload is an [Output] for one segment. It passes through the folder for temporary files.
type Upload struct {
	// Versions holds, by name, what the bucket has stored once it is published.
	Versions map[string]string
	// Governed is then set if its lock can be lifted.
	Governed bool

	ctx              context.Context
	bucket           *cloud.Bucket
	events, manifest cloud.Object
	file             *os.File
	text             bytes.Buffer
}

// NewUpload starts a segment that is kept for this long, or if that is zero, for the bucket's default.
func NewUpload(ctx context.Context, b *cloud.Bucket, retention cloud.Retention) *Upload {
	o := cloud.Object{Retention: retention, Once: true, Check: true}
	return &Upload{ctx: ctx, bucket: b, events: o, manifest: o}
}

func (u *Upload) Next(name string) (_ io.Writer, err error) {
	if path.Ext(name) == ".json" {
		u.manifest.Name = name
		u.manifest.ContentType = "application/json"
		return &u.text, nil
	}
	u.file, err = os.CreateTemp("", "deedlog-segment-*")
	if err != nil {
		return nil, err
	}
	u.events.Name = name
	u.events.ContentType = "application/jsonl"
	u.events.File = u.file.Name()
	return u.file, nil
}

func (u *Upload) Publish() error {
	events, err := u.bucket.Put(u.ctx, u.events)
	if err == nil && events[0].Differs {
		// An export was cut short here, and events have been erased or withheld since.
		u.events.Once = false
		events, err = u.bucket.Put(u.ctx, u.events)
	}
	if err != nil {
		return err
	}
	// A crash here leaves events without a manifest. Nothing reads them, and the next export goes on from them.
	u.manifest.Data = u.text.Bytes()
	u.manifest.Metadata = map[string]string{eventsVersion: events[0].Version}
	manifest, err := u.bucket.Put(u.ctx, u.manifest)
	if err != nil {
		return err
	}
	if manifest[0].Differs {
		return errors.New(u.bucket.String() + "/" + u.manifest.Name + " has just been written by someone else; export again")
	}
	u.Governed = manifest[0].Retention.Mode == cloud.Governance
	u.Versions = map[string]string{u.events.Name: events[0].Version, u.manifest.Name: manifest[0].Version}
	return nil
}

func (u *Upload) Discard() {
	if u.file != nil {
		u.file.Close()
		os.Remove(u.file.Name())
	}
}
