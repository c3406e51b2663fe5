// Package fakes has servers that run in the test's own process, so that the quick tests reach the code
// for buckets and chains. Every test that uses one also runs against a real server, which keeps them true.
package fakes

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/testkit/services"
)

const (
	modeHeader    = "X-Amz-Object-Lock-Mode"
	untilHeader   = "X-Amz-Object-Lock-Retain-Until-Date"
	versionHeader = "X-Amz-Version-Id"
)

type objectStore struct {
	sync.Mutex
	buckets map[string]*bucket
}

// A bucket keeps versions if it has Object Lock.
type bucket struct {
	hasLock  bool
	lock     lockConfiguration
	objects  map[string][]*version // newest first
	versions int                   // made so far
}

type lockConfiguration struct {
	XMLName           xml.Name `xml:"ObjectLockConfiguration"`
	ObjectLockEnabled string
	Rule              *struct {
		DefaultRetention struct {
			Mode string
			Days int
		}
	}
}

type version struct {
	id       string
	isMarker bool
	data     []byte
	header   http.Header // its metadata and its lock
}

// S3 starts a server with versions, Object Lock and conditional puts, and returns its URL. It checks no credentials.
func S3(t testing.TB) string {
	s := &objectStore{buckets: map[string]*bucket{}}
	return services.Serve(t, s.serve)
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func (s *objectStore) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		refuse(w, http.StatusBadRequest, "IncompleteBody")
		return
	}
	s.Lock()
	defer s.Unlock()
	name, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	b := s.buckets[name]
	switch {
	case b == nil && r.Method == http.MethodPut && key == "":
		s.buckets[name] = &bucket{
			hasLock: r.Header.Get("X-Amz-Bucket-Object-Lock-Enabled") == "true",
			lock:    lockConfiguration{ObjectLockEnabled: "Enabled"},
			objects: map[string][]*version{},
		}
	case b == nil:
		refuse(w, http.StatusNotFound, "NoSuchBucket")
	case query.Has("object-lock"):
		b.serveLock(w, r, body)
	case query.Has("versions"):
		b.list(w, query.Get("prefix"))
	case r.Method == http.MethodPut && !query.Has("retention"):
		b.put(w, r, key, body)
	case r.Method == http.MethodDelete && !query.Has("versionId"):
		b.add(key, &version{isMarker: true})
		w.WriteHeader(http.StatusNoContent)
	default:
		b.serveVersion(w, r, key, body)
	}
}

func (b *bucket) serveLock(w http.ResponseWriter, r *http.Request, body []byte) {
	switch {
	case !b.hasLock:
		refuse(w, http.StatusNotFound, "ObjectLockConfigurationNotFoundError")
	case r.Method == http.MethodGet:
		_ = xml.NewEncoder(w).Encode(b.lock)
	case xml.Unmarshal(body, &b.lock) != nil:
		refuse(w, http.StatusBadRequest, "MalformedXML")
	}
}

func (b *bucket) list(w http.ResponseWriter, prefix string) {
	type entry struct {
		Key      string
		ID       string `xml:"VersionId"`
		IsLatest bool
	}
	var listing struct {
		XMLName               xml.Name `xml:"ListVersionsResult"`
		Version, DeleteMarker []entry
	}
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		for i, v := range b.objects[key] {
			if v.isMarker {
				listing.DeleteMarker = append(listing.DeleteMarker, entry{key, v.id, i == 0})
			} else {
				listing.Version = append(listing.Version, entry{key, v.id, i == 0})
			}
		}
	}
	_ = xml.NewEncoder(w).Encode(listing)
}

// find returns a version by its id, or the newest. It returns nil for a delete marker.
func (b *bucket) find(key, id string) *version {
	for _, v := range b.objects[key] {
		if id != "" && id != v.id {
			continue
		}
		if v.isMarker {
			return nil
		}
		return v
	}
	return nil
}

func (b *bucket) add(key string, v *version) {
	if !b.hasLock {
		v.id = "null"
		b.objects[key] = []*version{v}
		return
	}
	b.versions++
	v.id = fmt.Sprint("v", b.versions)
	b.objects[key] = slices.Insert(b.objects[key], 0, v)
}

func (b *bucket) put(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	if r.Header.Get("If-None-Match") == "*" && b.find(key, "") != nil {
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
		return
	}
	v := &version{data: body, header: http.Header{}}
	if rule := b.lock.Rule; rule != nil {
		until := time.Now().UTC().AddDate(0, 0, rule.DefaultRetention.Days)
		v.header.Set(modeHeader, rule.DefaultRetention.Mode)
		v.header.Set(untilHeader, until.Format(time.RFC3339))
	}
	for name, values := range r.Header {
		if name == modeHeader || name == untilHeader || strings.HasPrefix(name, "X-Amz-Meta-") {
			v.header[name] = values
		}
	}
	b.add(key, v)
	w.Header().Set(versionHeader, v.id)
}

// serveVersion reads a version, deletes it or changes its lock.
func (b *bucket) serveVersion(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	v := b.find(key, r.URL.Query().Get("versionId"))
	if v == nil {
		refuse(w, http.StatusNotFound, "NoSuchKey")
		return
	}
	lockedUntil, _ := time.Parse(time.RFC3339, v.header.Get(untilHeader))
	switch r.Method {
	case http.MethodPut:
		var lock struct {
			Mode            string
			RetainUntilDate time.Time
		}
		if xml.Unmarshal(body, &lock) != nil || lock.RetainUntilDate.Before(lockedUntil) {
			refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		v.header.Set(modeHeader, lock.Mode)
		v.header.Set(untilHeader, lock.RetainUntilDate.Format(time.RFC3339Nano))
	case http.MethodDelete:
		if lockedUntil.After(time.Now()) {
			refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		b.objects[key] = slices.DeleteFunc(b.objects[key], func(other *version) bool { return other == v })
		w.WriteHeader(http.StatusNoContent)
	default:
		maps.Copy(w.Header(), v.header)
		w.Header().Set(versionHeader, v.id)
		_, _ = w.Write(v.data)
	}
}
