package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fakes"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A store is an S3 server with the buckets "locked" and "plain".
type store struct {
	*s3.Client
	url string
}

func (s store) ledger(t *testing.T) host { return newLedger(t, "AWS_ENDPOINT_URL_S3="+s.url) }

// behind returns the environment in which requests pass through a handler.
func (s store) behind(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next *httputil.ReverseProxy)) []string {
	return []string{"AWS_MAX_ATTEMPTS=2", "AWS_ENDPOINT_URL_S3=" + services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, httputil.NewSingleHostReverseProxy(Must(url.Parse(s.url))))
	})}
}

func (s store) versions(t *testing.T, prefix string) []types.ObjectVersion {
	return Must(s.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: new("locked"), Prefix: &prefix})).Versions
}

// fetched fetches an archive, as an auditor with no ledger, and returns its last seq.
func (h host) fetched(from, says string) uint64 {
	h.T.Helper()
	path := filepath.Join(h.T.TempDir(), "evidence")
	testhost.New(h.T, h.Env...).Says(0, says, "fetch", from, path)
	return h.verdict("verified", path, h.trust()).Ranges["default"].ToSeq
}

func TestBuckets(t *testing.T) {
	t.Parallel()
	servers := map[string]func(testing.TB) string{"SeaweedFS": services.SeaweedFS, "moto": services.Moto, "fake": fakes.S3}
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := store{url: start(t)}
			s.Client = s3.NewFromConfig(awsAt(s.url), func(o *s3.Options) { o.UsePathStyle = true })
			Must(s.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("locked"), ObjectLockEnabledForBucket: new(true)}))
			Must(s.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("plain")}))
			t.Run("grows and stays", s.growsAndStays)
			t.Run("follows the trust file", s.followsTheTrustFile)
			t.Run("takes what is pruned", s.takesWhatIsPruned)
			t.Run("resumes", s.resumes)
			t.Run("is asked in a recovery", s.isAskedInARecovery)
			t.Run("lies", s.lies)
			t.Run("tiles", s.tiles)
			t.Run("default retention", s.defaultRetention)
			t.Run("without If-None-Match", s.withoutConditions)
			t.Run("with a KMS key", s.withAKMSKey)
		})
	}
}

func (s store) growsAndStays(t *testing.T) {
	const place = "s3://locked/a b/c"
	h := s.ledger(t)
	fork := h.clone()
	h.Says(1, "has no Object Lock", "export", "s3://plain/a", "--retain", "1d")
	h.Says(1, "has no default retention", "export", place)
	h.Says(1, "takes no range", "export", place, "--retain", "1d", "--to-seq", "1")
	h.Says(1, "can be locked", "export", "folder", "--retain", "1d")
	h.record("b", "c", "d", "e")
	h.Says(0, "events 1 to 5 of", "export", place, "--retain", "2d", "--segment-events", "2")
	h.Says(0, "no new event", "export", place+"/", "--retain", "2d")
	h.OK("keys", "rotate")
	h.Says(0, "events 6 to 7 of", "export", place, "--retain", "2d")
	versions := s.versions(t, "a b/c/")
	Equal(t, len(versions), 8, "the objects")

	bucket := new("locked")
	for _, v := range versions {
		lock := Must(s.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: bucket, Key: v.Key, VersionId: v.VersionId}))
		Equal(t, fmt.Sprint(lock.ObjectLockMode, " ", time.Until(*lock.ObjectLockRetainUntilDate).Round(time.Hour)), "COMPLIANCE 48h0m0s", "the lock")
		_, err := s.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: v.Key, VersionId: v.VersionId})
		Refused(t, err, "AccessDenied")
	}
	Equal(t, h.fetched(place, "The first lock ends"), 7, "the last event")
	for _, v := range versions[:2] {
		Must(s.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: v.Key, Body: strings.NewReader("junk")}))
	}
	for _, v := range versions[6:] {
		Must(s.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: v.Key}))
	}
	h.record("f")
	h.Says(0, "events 8 to 9 of", "export", place, "--retain", "2d")
	Equal(t, h.fetched(place, "have 2 versions beside those that were exported. Warning: Events 6 to 7 of tenant default have 2 delete markers"), 9, "the last event")
	h.OK("fetch", place, "part.zip", "--from-seq", "4", "--to-seq", "5")
	part := h.verdict("verified", "part.zip", h.trust()).Ranges["default"]
	Equal(t, fmt.Sprint(part.FromSeq, part.ToSeq), "3 5", "the part")

	fork.Says(1, "another history", "export", place, "--retain", "1d")
	fork.record(slices.Repeat([]string{"x"}, 12)...)
	fork.Says(1, "another history", "export", place, "--retain", "1d")
	h.Says(1, "has no such segment", "fetch", "s3://locked/absent", "nothing")
}

func (s store) followsTheTrustFile(t *testing.T) {
	const place = "s3://locked/follows"
	h := s.ledger(t)
	witness, witnessKey := newHost(t).witness("w.example", h.trust())
	for _, change := range [][]string{{"check"}, {"keys", "add", "checkpoint", "ml-dsa-44"}, {"anchor", "--witness", witness.URL, "--witness-key", witnessKey}, {"anchor"}} {
		h.OK(change...)
		h.Says(0, "Exported events", "export", place, "--retain", "1d")
		h.Says(0, "no new event", "export", place, "--retain", "1d")
		h.fetched(place, "Fetched")
	}
}

func (s store) isAskedInARecovery(t *testing.T) {
	for _, command := range [][]string{{"export", "s3://locked/recovery", "--retain", "1d"}, {"publish", "s3://plain/recovery"}} {
		h := s.ledger(t)
		h.OK(command...)
		h.OK("backup", "backup")
		h.record("later")
		h.OK(command...)
		h.Says(1, "which the restored database did not have", "recover", "--dir", "backup", "--nothing-later")
	}
}

// Each put fails in turn, both before and after it has landed.
func (s store) resumes(t *testing.T) {
	template := s.ledger(t)
	template.record("b", "c")
	for i, versions := range []int{2, 4, 5, 4, 4, 6, 6, 6} {
		failing, lands := int32(i/2+1), i%2 == 1
		h, place := template.clone(), fmt.Sprint("s3://locked/resume", i)
		var puts atomic.Int32
		flaky := h.with(s.behind(t, func(w http.ResponseWriter, r *http.Request, next *httputil.ReverseProxy) {
			if r.Method == http.MethodPut && puts.Add(1) == failing {
				if lands {
					next.ModifyResponse = func(r *http.Response) error { r.StatusCode = http.StatusBadRequest; return nil }
					next.ServeHTTP(w, r)
				} else {
					w.WriteHeader(http.StatusBadRequest)
				}
				return
			}
			next.ServeHTTP(w, r)
		})...)
		flaky.Says(1, "the same command goes on", "export", place, "--retain", "1d", "--segment-events", "2")
		h.record("d")
		args := []string{"export", place, "--retain", "3d"}
		if i == 2 { // the events that are there differ from those to come
			args = append(args, "--withhold-meta")
		}
		h.OK(args...)
		Equal(t, h.fetched(place, "Fetched"), 5, "the last event")
		Equal(t, len(s.versions(t, fmt.Sprint("resume", i, "/"))), versions, fmt.Sprint("the objects in case ", i))
	}
}

func (s store) lies(t *testing.T) {
	h := s.ledger(t)
	for want, lie := range map[string]func(*http.Response){
		"does not show it as locked": func(r *http.Response) { r.Header.Del("X-Amz-Object-Lock-Retain-Until-Date") },
		"is not what it was sent": func(r *http.Response) {
			r.Header.Del("X-Amz-Checksum-Sha256")
			r.Body = io.NopCloser(bytes.NewReader(bytes.ToUpper(Must(io.ReadAll(r.Body)))))
		},
	} {
		h.with(s.behind(t, func(w http.ResponseWriter, r *http.Request, next *httputil.ReverseProxy) {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".jsonl") {
				next.ModifyResponse = func(r *http.Response) error { lie(r); return nil }
			}
			next.ServeHTTP(w, r)
		})...).Says(1, want, "export", "s3://locked/lies/"+want, "--retain", "1d")
	}
	Equal(t, slices.ContainsFunc(s.versions(t, "lies/"), func(v types.ObjectVersion) bool { return strings.Contains(*v.Key, "manifest") }), false, "a manifest was put")
	h.with("AWS_MAX_ATTEMPTS=1", "AWS_ENDPOINT_URL_S3="+services.Down(t)).Says(1, "s3://locked/down:", "export", "s3://locked/down", "--retain", "1d")
}

func (s store) tiles(t *testing.T) {
	h := s.ledger(t)
	fork, trust := h.clone(), h.trust()
	follow := []string{"monitor", "--once", "--tiles", "s3://locked/tiles/default", "--trust", trust, "--state", "state"}
	for _, size := range []string{"301", "602"} {
		h.record(slices.Repeat([]string{"x"}, 300)...)
		h.OK("publish", "s3://locked/tiles")
		h.Says(0, "has "+size+" events", follow...)
	}
	checkpoint := "tiles/default/checkpoint"
	Must(s.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new("locked"), Key: &checkpoint}))
	fork.record(slices.Repeat([]string{"y"}, 300)...)
	fork.Says(1, "a tile is never rewritten", "publish", "s3://locked/tiles")
	h.OK("publish", "s3://locked/tiles")
	Equal(t, len(s.versions(t, "tiles/default/tile/0/000")), 1, "the versions of a full tile")
	Equal(t, h.count(format.ActionCheckpoint), 2, "the checkpoints")
}

func (s store) defaultRetention(t *testing.T) {
	bucket := new("kept")
	Must(s.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket, ObjectLockEnabledForBucket: new(true)}))
	Must(s.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{Bucket: bucket, ObjectLockConfiguration: &types.ObjectLockConfiguration{
		ObjectLockEnabled: types.ObjectLockEnabledEnabled,
		Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeGovernance, Days: new(int32(3))}},
	}}))
	h := s.ledger(t)
	h.Says(0, "The bucket's own rule locks in governance mode", "export", "s3://kept")
	h.record("b")
	h.OK("export", "s3://kept", "--retain", "1y", "--governance")
	h.fetched("s3://kept", "The lock on 4 files is in governance mode")
	Equal(t, h.fetched("s3://kept", "The first lock ends on "+time.Now().UTC().AddDate(0, 0, 3).Format("2006-01")), 3, "the last event")
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// likeB2 refuses conditional puts as Backblaze B2 does. It calls beforePut with each other put's key.
func (s store) likeB2(t *testing.T, beforePut func(key string)) []string {
	return s.behind(t, func(w http.ResponseWriter, r *http.Request, next *httputil.ReverseProxy) {
		if r.Method == http.MethodPut && r.Header.Get("If-None-Match") != "" {
			refuse(w, r, http.StatusNotImplemented, "NotImplemented", "A header you provided implies functionality that is not implemented")
			return
		}
		if r.Method == http.MethodPut {
			beforePut(strings.TrimPrefix(r.URL.Path, "/locked/"))
		}
		next.ServeHTTP(w, r)
	})
}

func (s store) withoutConditions(t *testing.T) {
	h := s.ledger(t).with(s.likeB2(t, func(string) {})...)
	fork, bucket := h.clone(), new("locked")
	h.Says(0, "events 1 to 1 of", "export", "s3://locked/b2", "--retain", "1d")
	Equal(t, h.fetched("s3://locked/b2", "The first lock ends"), 1, "the last event")
	Equal(t, len(s.versions(t, "b2/")), 2, "the objects")

	h.record("x", "x")
	fork.record("y", "y", "y") // as many in all, with the checkpoint of the export
	h.OK("publish", "s3://locked/b2-tiles")
	Must(s.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: new("b2-tiles/default/checkpoint")}))
	tiles := len(s.versions(t, "b2-tiles/default/tile/"))
	fork.Says(1, "a tile is never rewritten", "publish", "s3://locked/b2-tiles")
	h.OK("publish", "s3://locked/b2-tiles")
	Equal(t, len(s.versions(t, "b2-tiles/default/tile/")), tiles, "the versions of the tiles")

	// Another writer comes between the look and the put.
	var raced atomic.Pointer[string]
	overtaken := func(part string) host {
		raced.Store(nil)
		return h.with(s.likeB2(t, func(key string) {
			if strings.Contains(key, part) && raced.CompareAndSwap(nil, &key) {
				Must(s.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: strings.NewReader("theirs")}))
			}
		})...)
	}
	overtaken("manifest").Says(1, "has just been written by someone else", "export", "s3://locked/b2-race", "--retain", "1d")
	overtaken("/tile/").Says(1, "a tile is never rewritten", "publish", "s3://locked/b2-race-tiles")
	tile := Must(s.GetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: raced.Load()}))
	defer tile.Body.Close()
	Equal(t, string(Must(io.ReadAll(tile.Body))), "theirs", "the tile")
}

func (s store) withAKMSKey(t *testing.T) {
	h := s.ledger(t)
	for method, action := range map[string]string{http.MethodPut: "kms:GenerateDataKey", http.MethodGet: "kms:Decrypt"} {
		h.with(s.behind(t, func(w http.ResponseWriter, r *http.Request, next *httputil.ReverseProxy) {
			if r.Method == method && strings.HasSuffix(r.URL.Path, ".jsonl") {
				refuse(w, r, http.StatusForbidden, "AccessDenied", "User: test is not authorized to perform: "+action+" on resource: key")
				return
			}
			next.ServeHTTP(w, r)
		})...).Says(1, "The bucket encrypts with a KMS key", "export", "s3://locked/kms", "--retain", "1d")
	}
	h.OK("export", "s3://locked/kms", "--retain", "1d")
	Equal(t, len(s.versions(t, "kms/default/seg-000000000001-")), 2, "the files of the first segment, once it is allowed")
}

func (s store) takesWhatIsPruned(t *testing.T) {
	t.Parallel()
	h := newHost(t, "AWS_ENDPOINT_URL_S3="+s.url)
	h.Ledger = "ledger"
	h.OK("init", "--name", "example")
	past := scratch.Past{Dir: h.Path(h.Ledger), Tenant: "default", Days: 40}
	past.Record(t, "old", "ana", 3)
	h.OK("retention", "set", "--events", "1mo", "--archive", "s3://plain/pruned", "--delete-due")
	h.Says(0, "Pruned 5 events", "retention", "apply")
	Equal(t, h.fetched("s3://plain/pruned", ""), 5, "the last event in the bucket")
}
