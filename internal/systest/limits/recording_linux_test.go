package limits

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const event = `{"actor":"a","actor_kind":"agent","action":"x"`

func TestAnEvent(t *testing.T) {
	h := newLedger(t)
	for want, sized := range map[string]func(over int) io.Reader{
		"limit of 1 KiB":  func(over int) io.Reader { return text(event, `,"target_id":"`, times(KiB+over, "a"), `"}`) },
		"limit of 64 KiB": func(over int) io.Reader { return text(event, `,"meta":{"a":"`, times(64*KiB-8+over, "a"), `"}}`) },
		"limit of 32": func(over int) io.Reader {
			return text(event, `,"meta":{"a":`, times(31+over, "["), times(31+over, "]"), `}}`)
		},
		"limit of 1 MiB": func(over int) io.Reader { return text(event, times(MiB-len(event)-1+over, " "), "}") },
		"beyond 2^53":    func(over int) io.Reader { return text(event, fmt.Sprintf(`,"meta":{"a":%d}}`, 1<<53+over)) },
	} {
		h.with(sized(0)).says(0, `"seq"`, "deedlog append")
		h.with(sized(1)).says(1, want, "deedlog append")
	}
	h.stopsAt(MiB, event+`,"meta":{"a":`, "[", 1, "limit of 1 MiB", "deedlog append")
	h.with(text(event, `,"meta":{"a":`, times(500_000, "["), times(500_000, "]"), "}}")).says(1, "max depth", "deedlog append")
}

const preToolUse = `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Write","tool_input":"`

func TestAHookPayload(t *testing.T) {
	h := newLedger(t).holding(256 * MiB)
	sized := func(size int) io.Reader { return text(preToolUse, times(size-len(preToolUse)-2, "a"), `"}`) }
	h.with(sized(256*MiB)).says(0, "", "deedlog hook claude --timeout 10m")
	h.with(sized(256*MiB+1)).says(2, "limit of 256 MiB", "deedlog hook claude --timeout 10m")
	h.says(0, "oversized_payload", "deedlog steps")
}

func TestAHookPayloadThatNeverEnds(t *testing.T) {
	h := newLedger(t).holding(256 * MiB)
	h.with(text(preToolUse, endless("a"))).says(1, "stdin has not ended, and a payload has the limit of 256 MiB", "deedlog hook claude --fail-open --timeout 2s")
}

func TestAFileForAWorkspace(t *testing.T) {
	newLedger(t).holding(256*MiB).stopsAt(256*MiB, "", "a", 1, "limit of 256 MiB", "deedlog workspace write a")
}

const prompt = `{"type":"user","uuid":"u","sessionId":"s","message":{"content":"hello"}}` + "\n"

func TestALineOfATranscript(t *testing.T) {
	h := newLedger(t).holding(56 * MiB) // a line that is refused is never joined
	h.with(text(prompt, times(256*MiB+1, "a"))).holding(128*MiB).says(1, "line 2 is over the limit of 256 MiB", "deedlog import /dev/stdin")
	h.with(text(prompt, times(GiB, "a"), "\n")).says(1, "line 2 is over the limit of 256 MiB", "deedlog import /dev/stdin")
}

// zstdBomb returns a frame of a prompt and then 32 GiB of one byte, in 1 MiB. Its window is 2 to the power of windowLog.
func zstdBomb(windowLog byte, b string) io.Reader {
	const raw, repeated, last = 0 << 1, 1 << 1, 1
	header := func(kind, size int) string {
		n := size<<3 | kind
		return string([]byte{byte(n), byte(n >> 8), byte(n >> 16)})
	}
	return text("\x28\xb5\x2f\xfd\x00", string([]byte{(windowLog - 10) << 3}), header(raw, len(prompt)), prompt, times(256*KiB, header(repeated, 128*KiB)+b), header(raw|last, 0))
}

func TestACompressedTranscript(t *testing.T) {
	h := newLedger(t).holding(64 * MiB)
	for _, b := range []string{"a", "\n"} {
		h.file("bomb", zstdBomb(20, b))
		h.says(1, "more than 64 MiB and 1,000 times its size", "deedlog import bomb")
	}
	h.file("bomb", zstdBomb(28, "a"))
	h.says(1, "limit of 128 MiB", "deedlog import bomb")
	h.file("within", text(string(Must(zstd.NewWriter(nil)).EncodeAll([]byte(prompt+strings.Repeat("\n", 60*MiB)), nil))))
	h.says(0, "Read 1 transcript", "deedlog import within")
	// It is not unpacked at all.
	h.file("bomb", gzipped(times(8*MiB, "a"), 64))
	h.says(1, "it is compressed, so unpack it first", "deedlog import bomb")
}

func TestAnOTLPFile(t *testing.T) {
	h := newLedger(t).holding(64 * MiB)
	const line = "deedlog import /dev/stdin"
	h.with(text(`{"resourceSpans":[{"scopeSpans":[{"spans":[`, times(500_000, "{},"), "{}]}]}]}")).says(1, "limit of 500,000 spans or records", line)
	h.with(text(`{"resourceSpans":[`, times(8_000_000, "{},"), "{}]}")).says(1, "8,000,000 parts", line)
	h.with(text("\x0a\x02\x12\x00", times(8_000_000, "\x0a\x00"))).says(1, "8,000,000 parts", line)
	h.with(text(`{"resourceSpans":`, times(101, "["), times(101, "]"), "}")).says(1, "limit of 100", line)
	h.with(text(`[{"resourceSpans":[]}`, times(500_000, ",1"), "]")).says(1, "499,995 more requests", line)
}

func TestAnOTLPDocument(t *testing.T) {
	h := newLedger(t).holding(256 * MiB)
	h.with(text(`{"resourceSpans":[`+"\n", times(257, `"`+strings.Repeat("a", MiB)+"\",\n"))).says(1, "limit of 256 MiB for one document", "deedlog import /dev/stdin")
	h.stopsAt(256*MiB, "\x0a\x02\x12\x00", "a", 1, "limit of 256 MiB", "deedlog import /dev/stdin")
}

func TestAnMCPMessage(t *testing.T) {
	h := newLedger(t)
	const call = `{"method":"tools/call"}`
	h.holding(128*MiB).with(text(times(GiB, "a"), "\n")).says(0, "limit of 256 MiB", "deedlog mcp -- cat")
	for _, batch := range []io.Reader{text("[", times(10_000, "1,"), call, "]"), text("[", times(5_000_000, "1,"), call, "]"), times(500_000, call+"\r")} {
		h.holding(16*MiB).with(text(batch, "\n")).says(0, "limit of 10,000 messages", "deedlog mcp -- tee -a passed")
	}
	h.says(0, "0 passed", "wc -c passed")
	h.says(0, "oversized_message", "deedlog steps")
}

func TestSettings(t *testing.T) {
	h := newLedger(t)
	const line = "deedlog hook install claude --dry-run --file settings.json"
	for _, size := range []int64{16*MiB + 1, 64 * GiB} {
		h.sparse("settings.json", size)
		h.says(1, "at most 16 MiB", line)
	}
	h.file("settings.json", text(`{"a":`, times(15*MiB, "[")))
	h.says(1, "max depth", line)
}

func TestAFramework(t *testing.T) {
	h := newLedger(t).holding(32 * MiB)
	const line = "deedlog oscal out --framework /dev/stdin"
	h.stopsAt(MiB, "", "#", 2, "limit of 1 MiB", line)
	for want, file := range map[string]io.Reader{
		"limit of 1 MiB":     times(MiB+1, "#"),
		"limit of 1,500":     text("title = 't'\n", times(1501, "[[control]]\n")),
		"limit of 32":        text("a = ", times(300_000, "{a=")),
		"dotted keys":        text(times(400_000, "a."), "a = 1"),
		"limit of 256 bytes": text("[", times(500_000, "a"), "]\n"),
	} {
		h.with(file).says(2, want, line)
	}
}
