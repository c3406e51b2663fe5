package bench

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func vault(b *bench) {
	b.Method = "`calls --grep` as a process, for a text that one call in 1,000 has, on a ledger in the page cache whose index is built. " +
		"Every call is a shell command of its own. Bare age opens entries of the same size from memory, on all cores. " +
		"The two take turns within each of 5 repeats, after a warm-up."
	calls := pick(100_000, 2000)
	bare := b.bareDecryption(calls / 5)
	t := b.table("vault-search")
	for _, inResult := range []bool{false, true} {
		column := "one entry for each call"
		if inResult {
			column = "one more for its result, as from hooks"
		}
		h := b.shellCalls(calls, inResult)
		const search = "deedlog calls --json --grep REPORTS-777/"
		Equal(b, strings.Count(h.output(search), `"call_id"`), calls/1000, "the number of calls that are found")
		b.repeat(func() {
			rates := b.turns(bare, func() float64 { return rate(calls, func() { h.run(search) }) })
			t.add("bare age, entries", column, perSecond, rates[0])
			t.add("`calls --grep`, calls", column, perSecond, rates[1])
			t.add("ratio", column, times, rates[1]/rates[0]).atLeast(0.5, "`calls --grep`, to bare age decryption on all cores")
		})
		_, memory := b.peak(h.command(search))
		t.add("its peak resident memory", column, mib, memory)
	}
}

func shellCommand(i int) []byte {
	return fmt.Appendf(nil, "cd /srv/project-%d && go test ./... 2>&1 | tee reports-%d/run-%d.log", i%8, i%1000, i)
}

// shellCalls returns a ledger with default settings, and sessions of 50 shell commands.
func (b *bench) shellCalls(calls int, inResult bool) home {
	const sessionCalls = 50
	h := b.home(b.TempDir()).init()
	Equal(b, len(Must(filepath.Glob(h.Path(".config/deedlog/vault-keys/*")))), 1, "the vault's keys")
	ledger := h.open()
	defer ledger.Close()
	OK(b, spread(pick(16, 1), calls/sessionCalls, func(_, i int) error {
		s := newSitting(i, teamStart.Add(teamSpan/10_000*time.Duration(i)))
		var steps []deedlog.Step
		for n := i * sessionCalls; n < (i+1)*sessionCalls; n++ {
			call := s.step(deedlog.ToolCall, "Bash", fmt.Sprint("call-", n), "")
			call.Attrs["program"] = "cd"
			call.Content = map[string][]byte{"command": shellCommand(n), "input": []byte(note)}
			result := s.step(deedlog.ToolResult, "Bash", call.CallID, "ok")
			result.Content = map[string][]byte{"output": []byte(note)}
			if inResult {
				result.Content["command"] = shellCommand(n)
			}
			steps = append(steps, call, result)
		}
		_, _, err := ledger.Record(b.Context(), tenant, deedlog.RunOptions{Session: s.id, Source: "claude-hook"}, steps...)
		return err
	}))
	return h
}

// bareDecryption returns a function that measures how many entries age opens in a second.
func (b *bench) bareDecryption(n int) func() float64 {
	identity := Must(age.GenerateX25519Identity())
	entries := make([][]byte, 100)
	for i := range entries {
		var entry bytes.Buffer
		w := Must(age.Encrypt(&entry, identity.Recipient()))
		Must(fmt.Fprintf(w, "....command....%s", shellCommand(i)))
		OK(b, w.Close())
		entries[i] = entry.Bytes()
	}
	open := func(_, i int) error {
		r, err := age.Decrypt(bytes.NewReader(entries[i%len(entries)]), identity)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, r)
		return err
	}
	return func() float64 { return rate(n, func() { OK(b, spread(runtime.GOMAXPROCS(0), n, open)) }) }
}
