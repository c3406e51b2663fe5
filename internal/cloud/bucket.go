package cloud

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"
	"unicode/utf8"
)

// An Object is an object of a bucket, to get or to put.
type Object struct {
	Name    string
	Version string `json:",omitzero"` // to get; by default the newest
	// Its bytes are Data, or if they may be many, in the File at this path.
	Data []byte `json:",omitzero"`
	File string `json:",omitzero"`

	ContentType, CacheControl string            `json:",omitzero"`
	Metadata                  map[string]string `json:",omitzero"`
	Retention                 Retention         `json:",omitzero"`

	// Once refuses to put it over another. The reply then has the one that is there,
	// with Differs set unless that has the same bytes.
	Once, Differs bool `json:",omitzero"`
	// Check reads it back after a put, by its version, and fails unless it is as it
	// was sent and is locked.
	Check bool `json:",omitzero"`
	// Absent is set in a reply if there is no such object to get.
	Absent bool `json:",omitzero"`
}

// The modes of a lock. Those whom a bucket allows can lift one of the second.
const (
	Compliance = "COMPLIANCE"
	Governance = "GOVERNANCE"
)

// Retention is how long Object Lock keeps a version.
type Retention struct {
	Mode  string
	Until time.Time
}

// Lock is a bucket's Object Lock configuration.
type Lock struct{ Enabled, HasDefault bool }

// A Version is one version of an object, or a delete marker.
type Version struct {
	Name, ID string
	Marker   bool `json:",omitzero"`
}

// A Bucket is a prefix in an S3 bucket. Names are relative to it.
type Bucket struct {
	helper       *helper
	name, prefix string
}

// IsBucket reports whether a path is meant as a bucket's URL.
func IsBucket(path string) bool { return strings.HasPrefix(strings.ToLower(path), "s3:") }

// CheckFolder refuses another kind of URL, which would otherwise make a folder of that name.
func CheckFolder(path string) error {
	if scheme, _, found := strings.Cut(path, "://"); found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`) {
		return fmt.Errorf("a place that starts with %s:// cannot be used here; name a folder", scheme)
	}
	return nil
}

// OpenBucket opens s3://BUCKET/PREFIX, until ctx ends or it is closed.
func OpenBucket(ctx context.Context, url string) (*Bucket, error) {
	rest, ok := strings.CutPrefix(url, "s3://")
	name, prefix, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	validPrefix := prefix == "" || (fs.ValidPath(prefix) && prefix != ".")
	if !ok || name == "" || !utf8.ValidString(url) || !validPrefix {
		return nil, fmt.Errorf("%q is not written as s3://BUCKET or s3://BUCKET/PREFIX", url)
	}
	h, err := start(ctx)
	return &Bucket{h, name, strings.TrimPrefix(prefix+"/", "/")}, err
}

// Close ends the helper.
func (b *Bucket) Close() { b.helper.Stop() }

func (b *Bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

func (b *Bucket) call(ctx context.Context, op, start string, objects []Object) (Reply, error) {
	reply, err := b.helper.call(ctx, Request{Op: op, Bucket: b.name, Prefix: b.prefix + start, Objects: objects})
	if err != nil {
		err = fmt.Errorf("%s: %w", b, err)
	}
	return reply, err
}

// Lock returns the bucket's Object Lock configuration.
func (b *Bucket) Lock(ctx context.Context) (Lock, error) {
	reply, err := b.call(ctx, OpLock, "", nil)
	return reply.Lock, err
}

// Versions lists all whose names have this start, by the rest of their names. Of one
// name, the newest version comes first.
func (b *Bucket) Versions(ctx context.Context, start string) ([]Version, error) {
	reply, err := b.call(ctx, OpList, start, nil)
	return reply.Versions, err
}

// Get reads an object.
func (b *Bucket) Get(ctx context.Context, o Object) (Object, error) {
	reply, err := b.call(ctx, OpGet, "", []Object{o})
	if err != nil {
		return Object{}, err
	}
	return reply.Objects[0], nil
}

// Put writes objects side by side.
func (b *Bucket) Put(ctx context.Context, objects ...Object) ([]Object, error) {
	reply, err := b.call(ctx, OpPut, "", objects)
	return reply.Objects, err
}
