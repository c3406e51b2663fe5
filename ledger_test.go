package deedlog

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestOnlyInitMakesALedger(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	_, err := Open(ctx, dir, Options{})
	Equal(t, errors.Is(err, ErrNoLedger), true, "ErrNoLedger")
	_, err = os.Stat(dir)
	Equal(t, errors.Is(err, fs.ErrNotExist), true, "the folder is still absent")

	OK(t, Init(ctx, dir, ""))
	Equal(t, errors.Is(Init(ctx, dir, ""), fs.ErrExist), true, "a second Init is refused")
	OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		Equal(t, Must(entry.Info()).Mode().Perm()&0o077, 0, "the access of others to "+path)
		return nil
	}))
}

func TestHalfALedger(t *testing.T) {
	one, other := t.TempDir(), t.TempDir()
	OK(t, errors.Join(Init(ctx, one, ""), Init(ctx, other, "")))
	refused := func(dir, want string) {
		t.Helper()
		_, err := Open(ctx, dir, Options{})
		Refused(t, err, want)
	}
	OK(t, os.Rename(ledger.DatabasePath(one), ledger.DatabasePath(other)))
	refused(one, "lost its database")
	Equal(t, errors.Is(Init(ctx, one, ""), fs.ErrExist), true, "Init leaves the keys alone")
	refused(other, "pair that belongs together")
	OK(t, os.WriteFile(ledger.DatabasePath(one), []byte("something else entirely"), 0o600))
	refused(one, "not a deedlog database")
	OK(t, os.RemoveAll(string(ledger.KeyringIn(other))))
	refused(other, "lost its keys")
}

func TestALedgerCanBeMoved(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	saved := f.checkpoint("acme")
	f.closed(func() {
		moved := filepath.Join(f.root, "elsewhere")
		OK(t, os.Rename(f.dir, moved))
		f.dir = moved
	})
	f.append("acme", 1)
	Equal(t, f.verified(ExportOptions{Checkpoints: [][]byte{saved}}).Ranges["acme"].ToSeq, 5, "to_seq")
}

func TestAppendIsAllOrNothing(t *testing.T) {
	f := newFixture(t)
	bad := event("b")
	bad.Meta = json.RawMessage(`{"id":9007199254740993}`)
	_, err := f.Append(ctx, "acme", event("a"), bad)
	Refused(t, err, "event 2 of 2")
	_, err = f.Append(ctx, "../acme", event("a"))
	Refused(t, err, "not a valid tenant name")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = f.Append(cancelled, "acme", event("a"))
	Equal(t, errors.Is(err, context.Canceled), true, "the cancellation")
	Equal(t, len(Must(f.Tenants(ctx))), 0, "the number of tenants")

	receipts := Must(f.Append(ctx, "acme", event("a"), Event{Actor: "x", ActorKind: "user", Action: "b", PayloadHash: [32]byte{7}}))
	for e, err := range f.Events(ctx, "acme", EventFilter{FromSeq: 2}) {
		OK(t, err)
		Equal(t, e.Receipt, receipts[1], "the receipt")
		Equal(t, string(e.Meta), "{}", "the meta")
		Equal(t, eventOf(e).PayloadHash, format.Hash{7}, "the payload hash")
	}
	OK(t, f.Close())
	_, err = f.Append(ctx, "acme", event("a"))
	Refused(t, err, "closed")
}

func TestTimeNeverGoesBack(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.setClock("2020-01-01")
	f.append("acme", 1)
	r := f.verified(ExportOptions{}).Ranges["acme"]
	Equal(t, r.LastAt, r.FirstAt, "the time after the clock was set back")
}

func TestConcurrentWritersMakeOneChainEach(t *testing.T) {
	f := newFixture(t)
	second := f.open()
	defer second.Close()
	var writers sync.WaitGroup
	var receipts sync.Map
	for i := range 64 {
		writers.Go(func() {
			ledger, tenant := []*Ledger{f.Ledger, second}[i%2], []string{"acme", "beta"}[i/32]
			for range 10 {
				receipts.Store(Must(ledger.Append(ctx, tenant, event("a")))[0], tenant)
			}
		})
	}
	writers.Wait()
	for tenant, r := range f.verified(ExportOptions{}).Ranges {
		Equal(t, r.ToSeq, 320, "the events of "+tenant)
		for e := range f.Events(ctx, tenant, EventFilter{ToSeq: 320}) {
			got, _ := receipts.Load(e.Receipt)
			Equal(t, got, any(tenant), "the tenant that got this receipt")
		}
	}
}

// A write that reports its context's error has not happened, and any other has.
func TestCancelledWritesAreHonest(t *testing.T) {
	f := newFixture(t)
	var writers sync.WaitGroup
	recorded := make(chan struct{}, 200)
	for i := range cap(recorded) {
		writers.Go(func() {
			hurried, cancel := context.WithTimeout(ctx, time.Duration(i)*20*time.Microsecond)
			defer cancel()
			if _, err := f.Append(hurried, "acme", event("a")); err == nil {
				recorded <- struct{}{}
			}
		})
	}
	writers.Wait()
	Equal(t, Must(f.Append(ctx, "acme", event("a")))[0].Seq, uint64(len(recorded)+1), "the next seq")
}
