package deedlog

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	tessera "github.com/transparency-dev/tessera/client"
	signed "golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func (f *fixture) publish(dir string) error {
	_, err := f.Publish(ctx, "acme", dir, PublishOptions{})
	return err
}

func filesIn(t *testing.T, dir string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	OK(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[filepath.ToSlash(Must(filepath.Rel(dir, path)))] = info
		}
		return err
	}))
	return files
}

func TestTesserasClientFollowsOurTiles(t *testing.T) {
	t.Parallel()
	f, dir := newFixture(t), t.TempDir()
	Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44"))
	fetcher := Must(tessera.NewHTTPFetcher(Must(url.Parse(services.Serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)+"/acme")), nil))
	key := Must(signed.NewVerifier(Must(f.LogKey(ctx, "acme"))))
	var tracker *tessera.LogStateTracker
	var before map[string]fs.FileInfo
	for _, size := range []uint64{1, 255, 512, 514, 1030} {
		f.append("acme", int(size-Must(f.Size(ctx, "acme"))))
		Equal(t, Must(f.Publish(ctx, "acme", dir, PublishOptions{})).Size, size, "the size")
		Equal(t, Must(f.Publish(ctx, "acme", dir, PublishOptions{})).Files, 0, "the files with nothing new")
		if tracker == nil {
			tracker = Must(tessera.NewLogStateTracker(ctx, fetcher.ReadTile, nil, key, "example/acme", tessera.UnilateralConsensus(fetcher.ReadCheckpoint)))
		}
		_, _, _, err := tracker.Update(ctx)
		OK(t, err)
		Equal(t, tracker.Latest().Size, size, "the size that the client has")

		proofs := Must(tessera.NewProofBuilder(ctx, size, fetcher.ReadTile))
		for _, index := range []uint64{0, size / 2, size - 1} {
			entry := Must(tessera.GetEntryBundle(ctx, fetcher.ReadEntryBundle, index/256, size)).Entries[index%256]
			Equal(t, format.Hash(entry), Must(f.engine.Store.Event(ctx, "acme", index+1)).Hash, "the entry")
			OK(t, proof.VerifyInclusion(rfc6962.DefaultHasher, index, size, rfc6962.DefaultHasher.HashLeaf(entry), Must(proofs.InclusionProof(ctx, index)), tracker.Latest().Hash))
		}
		now := filesIn(t, dir)
		for name, info := range before {
			Equal(t, os.SameFile(info, now[name]), name != "acme/checkpoint", name+" is the file that it was")
		}
		before = now
	}
	Equal(t, fmt.Sprint(before["acme/tile/0/003"].Size(), before["acme/tile/1/000.p/4"].Size(), before["acme/tile/entries/004.p/6"].Size()), "8192 128 204", "the sizes of tiles")
}

func TestOnlyTheTrueTreeIsPublished(t *testing.T) {
	t.Parallel()
	f, fork, dir := newFixture(t), newFixture(t), t.TempDir()
	f.append("acme", 300)
	fork.append("acme", 301)
	OK(t, f.publish(dir))
	Refused(t, fork.publish(dir), "nothing is published")
	tile := Must(os.ReadFile(filepath.Join(dir, "acme/tile/0/000")))
	OK(t, os.Remove(filepath.Join(dir, "acme/checkpoint")))
	Refused(t, fork.publish(dir), "a tile is never rewritten")
	Equal(t, bytes.Equal(Must(os.ReadFile(filepath.Join(dir, "acme/tile/0/000"))), tile), true, "the tile is as it was")
	OK(t, f.publish(dir))
	Refused(t, f.publish("gs://bucket"), "gs:// cannot be used")

	// This row is under a checkpoint, so nothing else reads it again.
	f.tamper(`UPDATE deedlog_events SET hash = zeroblob(32) WHERE seq = 77`)
	elsewhere := t.TempDir()
	Refused(t, f.publish(elsewhere), "log-inconsistent")
	Equal(t, len(filesIn(t, elsewhere)), 0, "the files that were written")
}

func TestThePublishedCheckpointFollowsTheTrustFile(t *testing.T) {
	t.Parallel()
	f, dir := newFixture(t), t.TempDir()
	f.clock.Store(time.Now().UnixNano())
	f.append("acme", 3)
	for _, change := range []func(){
		func() {},
		func() { Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44")) },
		func() { Must(f.ReplaceKey(ctx, "checkpoint", "ed25519")) },
		func() { f.anchor(Witnesses{Add: []Witness{newWitness(t, f).Witness}}) },
	} {
		change()
		OK(t, f.publish(dir))
		note := Must(os.ReadFile(filepath.Join(dir, "acme/checkpoint")))
		Must(signed.Open(note, signed.VerifierList(Must(signed.NewVerifier(Must(f.LogKey(ctx, "acme")))))))
		Equal(t, f.engine.Log("acme").Meets(Must(format.ParseNote(string(note))), &Must(f.engine.Keyring.Read()).Trust), true, string(note))
	}
}
