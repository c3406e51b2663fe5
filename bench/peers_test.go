package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/transparency-dev/formats/log"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"github.com/transparency-dev/tessera/storage/posix"
	signed "golang.org/x/mod/sumdb/note"
	"k8s.io/klog/v2"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func peers(b *bench) {
	b.Method = "Each writer appends entries of about 400 bytes to a new log for 3 s, and waits for each acknowledgement. " +
		"Tessera acknowledges when the future of Add resolves: entries, tiles and tree state are synced, and no checkpoint is awaited. " +
		"Its batch size and age are the best of a sweep for each column. Each log is then opened again, counted and verified in full. " +
		"The two take turns within each of 5 repeats, after a warm-up."
	klog.SetLogger(logr.Discard())
	t, tuning, checks := b.table("peers"), b.table("peers-tuning"), b.table("peers-verification")
	for _, c := range []struct {
		writers int
		column  string
		target  float64
	}{{1, "1 writer", 5}, {64, "64 writers", 1.1}, {1024, "1,024 writers", 1.3}} {
		best := b.tuneTessera(c.writers)
		tuning.count("Tessera's best batch size", c.column, "", float64(best.size))
		tuning.count("and batch age", c.column, ms, float64(best.age.Milliseconds()))
		b.repeat(func() {
			var ours, theirs func() float64
			span := pick(3*time.Second, 0)
			rates := b.turns(
				func() (r float64) { r, ours = b.appendDeedlog(c.writers, span); return r },
				func() (r float64) { r, theirs = b.appendTessera(c.writers, span, best); return r })
			t.add("deedlog on SQLite, which signs each entry", c.column, perSecond, rates[0])
			t.add("Tessera's POSIX driver, which does not", c.column, perSecond, rates[1])
			t.add("ratio", c.column, times, rates[0]/rates[1]).atLeast(c.target, "durable appends with "+c.column+", to Tessera's")
			if verified := b.turns(ours, theirs); c.writers == 1024 {
				checks.add("deedlog's `Check`", "entries verified", perSecond, verified[0])
				checks.add("Tessera's `fsck`", "entries verified", perSecond, verified[1])
				checks.add("ratio", "entries verified", times, verified[0]/verified[1])
			}
		})
	}
}

// load has each writer append until the time is up, and at least once. The rate leaves out
// the writes that end later, whose part-filled batch would wait for its age.
func (b *bench) load(writers int, span time.Duration, write func(writer int) error) (n int, rate float64) {
	var inTime atomic.Int64
	last := make([]time.Duration, writers)
	settle()
	start := time.Now()
	OK(b, spread(writers, writers, func(_, writer int) error {
		for {
			err := write(writer)
			at := time.Since(start)
			if err != nil || at >= span {
				return err
			}
			last[writer] = at
			inTime.Add(1)
		}
	}))
	if n = int(inTime.Load()); n == 0 {
		return writers, float64(writers) / time.Since(start).Seconds()
	}
	return n + writers, float64(n) / slices.Max(last).Seconds()
}

// appendDeedlog returns the rate of appends, and a check that returns the rate of verifying them.
func (b *bench) appendDeedlog(writers int, span time.Duration) (float64, func() float64) {
	ctx, dir := b.Context(), b.TempDir()
	OK(b, deedlog.Init(ctx, dir, ""))
	ledger := Must(deedlog.Open(ctx, dir, deedlog.Options{}))
	defer ledger.Close()
	n, appended := b.load(writers, span, func(int) error {
		_, err := ledger.Append(ctx, tenant, event)
		return err
	})
	return appended, func() float64 {
		ledger := Must(deedlog.Open(ctx, dir, deedlog.Options{}))
		defer ledger.Close()
		Equal(b, Must(ledger.Size(ctx, tenant)), uint64(n), "the size of the ledger")
		return rate(n, func() {
			Equal(b, Must(ledger.Check(ctx, deedlog.CheckOptions{})).Verdict, verify.Verified, "the verdict")
		})
	}
}

type batching struct {
	size uint
	age  time.Duration
}

// tuneTessera tries each setting for a second, and the best three for two more. A batch
// cannot outgrow the writers, so a lone writer's is best sent at once.
func (b *bench) tuneTessera(writers int) batching {
	if writers == 1 {
		return batching{1, time.Millisecond}
	}
	var tried []batching
	for _, share := range pick([]int{1, 2, 4}, []int{1}) {
		for _, age := range pick([]time.Duration{1, 4, 16, 64}, []time.Duration{4, 16}) {
			tried = append(tried, batching{uint(writers / share), age * time.Millisecond})
		}
	}
	rates := map[batching]float64{}
	for _, span := range pick([]time.Duration{time.Second, 2 * time.Second}, []time.Duration{0}) {
		for _, s := range tried {
			rates[s], _ = b.appendTessera(writers, span, s)
			b.set(fmt.Sprintf("Tessera's appends a second in %v: %d writers, batches of %d or %v", span, writers, s.size, s.age), number(rates[s]))
		}
		slices.SortFunc(tried, func(x, y batching) int { return cmp.Compare(rates[y], rates[x]) })
		tried = tried[:min(3, len(tried))]
	}
	return tried[0]
}

// appendTessera is appendDeedlog for Tessera. Its checkpoints and its garbage collection
// keep their default intervals, so neither falls within the load.
func (b *bench) appendTessera(writers int, span time.Duration, batch batching) (float64, func() float64) {
	const origin = "bench"
	dir := b.TempDir()
	private, public, err := signed.GenerateKey(nil, origin)
	OK(b, err)
	open := func(ctx context.Context, opts *tessera.AppendOptions) *tessera.Appender {
		appender, _, _, err := tessera.NewAppender(ctx, Must(posix.New(ctx, posix.Config{Path: dir})), opts.WithCheckpointSigner(Must(signed.NewSigner(private))))
		OK(b, err)
		return appender
	}
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	appender, entry := open(ctx, tessera.NewAppendOptions().WithBatching(batch.size, batch.age)), fmt.Appendf(nil, eventJSON, 17, note)
	n, appended := b.load(writers, span, func(int) error {
		_, err := appender.Add(ctx, tessera.NewEntry(entry))()
		return err
	})
	return appended, func() float64 {
		ctx, stop := context.WithTimeoutCause(b.Context(), time.Minute, errors.New("no checkpoint has all the entries"))
		defer stop()
		open(ctx, tessera.NewAppendOptions().WithCheckpointInterval(100*time.Millisecond))
		files, key := client.FileFetcher{Root: dir}, Must(signed.NewVerifier(public))
		for head := new(log.Checkpoint); head.Size != uint64(n); time.Sleep(10 * time.Millisecond) {
			head, _, _, err = client.FetchCheckpoint(ctx, files.ReadCheckpoint, key, origin)
			OK(b, cmp.Or(context.Cause(ctx), err))
		}
		return rate(n, func() {
			OK(b, fsck.New(origin, key, files, leafHashes, fsck.Opts{N: uint(runtime.GOMAXPROCS(0))}).Check(ctx))
		})
	}
}

func leafHashes(text []byte) (leaves [][]byte, err error) {
	var bundle api.EntryBundle
	err = bundle.UnmarshalText(text)
	for _, entry := range bundle.Entries {
		leaves = append(leaves, rfc6962.DefaultHasher.HashLeaf(entry))
	}
	return leaves, err
}
