package bench

import (
	"crypto/ed25519"
	"runtime"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// bare returns the rates of the standard library's Ed25519 on all cores, for a message of an event's length.
func (b *bench) bare() (signs, verifies func() float64) {
	public, private, _ := ed25519.GenerateKey(nil)
	message := make([]byte, 82)
	sig := ed25519.Sign(private, message)
	onAllCores := func(n int, f func()) func() float64 {
		return func() float64 {
			settle()
			return rate(n, func() { OK(b, spread(runtime.GOMAXPROCS(0), n, func(_, _ int) error { f(); return nil })) })
		}
	}
	return onAllCores(pick(1<<16, 16), func() { ed25519.Sign(private, message) }), onAllCores(pick(1<<15, 16), func() { ed25519.Verify(public, message, sig) })
}

func programs(b *bench) {
	b.Method = "The programs, as processes, on a new ledger of plain events. Bare signing is measured just before and after each append. " +
		"The smaller size has a warm-up and 5 repeats, and the larger 3 repeats."
	t := b.table("programs")
	signs, _ := b.bare()
	for _, n := range []int{small(), large()} {
		column, lines := counted(n, "events"), b.lines(n)
		b.repeatFor(n, func() {
			// The last of these ledgers serves the other groups.
			b.made[plainName(n)] = false
			b.once(plainName(n), func(dir string) {
				h := b.home(dir).init()
				var appended float64
				bare := around(signs, func() { appended = rate(n, func() { h.appendLines(lines) }) })
				t.add("`deedlog append`, from a file", column, perSecond, appended)
				t.add("bare `ed25519.Sign` on all cores", column, perSecond, bare)
				t.add("ratio", column, times, appended/bare).atLeast(0.35, "`deedlog append` in bulk, to bare signing")
				t.add("`deedlog checkpoint`, which verifies them", column, perSecond, rate(n, func() { h.run("deedlog checkpoint") }))
				t.add("`deedlog export`, which verifies them again", column, perSecond, rate(n, func() { h.run("deedlog export evidence") }))
			})
		})
	}
}

func verifier(b *bench) {
	b.Method = "deedlog-verify, as a process, on an archive in a folder, with a trust file. Bare verification is measured just before and after it. " +
		"Memory is the kernel's peak for the process. The sizes take turns within each of 3 repeats, after a warm-up on the smaller."
	b.peakIsTheProgramsOwn()
	t := b.table("verifier")
	_, verifies := b.bare()
	for _, c := range []struct {
		kind    string
		archive func(int) home
		unit    int
	}{{"plain events", b.plain, 1}, {"events in sealed runs", b.sealed, sessionEvents}} {
		measure := func(n int) func() float64 {
			h, column := c.archive(n), counted(n, c.kind)
			return func() (memory float64) {
				var took float64
				bare := around(verifies, func() { took, memory = b.peak(h.command("deedlog-verify evidence --trust trust.json")) })
				verified := float64(n/c.unit*c.unit) / took
				t.add("`deedlog-verify`", column, perSecond, verified)
				t.add("bare `ed25519.Verify` on all cores", column, perSecond, bare)
				t.add("ratio", column, times, verified/bare).atLeast(2, "`deedlog-verify` on "+c.kind+", to bare verification")
				t.add("peak resident memory", column, mib, memory).atMost(64, "the verifier's peak memory")
				return memory
			}
		}
		few, many := measure(small()), measure(large())
		b.rounds(-1, 0, func() { few() })
		b.repeatLong(func() {
			before := few()
			t.add("to that for a tenth of the events", counted(large(), c.kind), times, many()/before).atMost(1.25, "its memory for ten times the events")
		})
	}
}
