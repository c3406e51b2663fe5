package importer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

const (
	transcriptSeed = `{"type":"summary","summary":"x"}
{"parentUuid":null,"type":"user","uuid":"u1","sessionId":"s","cwd":"/w","timestamp":"2026-06-02T10:00:00Z","promptId":"p","permissionMode":"plan","origin":{"kind":"human"},"message":{"content":"hello"}}
{"type":"assistant","uuid":"u2","sessionId":"s","requestId":"r","message":{"id":"m","model":"a-model","usage":{"input_tokens":3},"content":[{"type":"text","text":"hi"},{"type":"tool_use","id":"c","name":"Bash","input":{"command":"A=1 make"}},{"type":"tool_use","id":"d","name":"Agent","input":{"file_path":"a"}}]}}
{"type":"user","uuid":"u3","sessionId":"s","agentId":"g","isSidechain":true,"toolUseResult":{"agentId":"g","agentType":"t","status":"completed"},"message":{"content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"Exit code 2"}]}}
{"type":"attachment","uuid":"u4","sessionId":"s","attachment":{"type":"queued_command","prompt":"go","commandMode":"prompt"}}
{"type":"system","subtype":"x","sessionId":"s"{"parentUuid":"u4","type":"system","uuid":"u5","sessionId":"s"}
`
	rolloutSeed = `{"timestamp":"2026-06-02T10:00:00Z","type":"session_meta","payload":{"id":"01900000-0000-7000-8000-000000000001","cwd":"/w","source":{"subagent":{"thread_spawn":{"parent_thread_id":"p"}}}}}
{"type":"turn_context","payload":{"turn_id":"01900000-0001-7000-8000-000000000001","model":"m","approval_policy":"never"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"hello"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"hello"}}
{"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"c","arguments":"{\"command\":[\"bash\",\"-lc\",\"ls\"],\"workdir\":\"d\"}"}}
{"type":"event_msg","payload":{"type":"exec_command_end","call_id":"c","exit_code":1}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"Exit code: 1"}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"exec","call_id":"d","input":"/* x */ tools.exec_command({cmd: 'ls \\'a'}); p = \"*** Begin Patch\\n*** Add File: a\\n*** End Patch\""}}
{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":3},"total_token_usage":{"n":3}}}}
{"timestamp":"2026-06-02T10:00:09Z","type":"session_meta","payload":{"id":"b","forked_from_id":"a"}}
`
	spansSeed = `{"resourceSpans":[
{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"a"}}]},"scopeSpans":[{"spans":[{"traceId":"0102030405060708090a0b0c0d0e0f10",
"spanId":"0102030405060708","parentSpanId":"AQIDBAUGBwg=","name":"n","startTimeUnixNano":"1780000000000000000","endTimeUnixNano":"1","status":{"code":"STATUS_CODE_ERROR"},"attributes":[
{"key":"gen_ai.tool.name","value":{"stringValue":"Bash"}},{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"{\"command\":\"ls\"}"}},{"key":"gen_ai.usage.input_tokens","value":{"intValue":"7"}}]}]}]}]}
`
	logsSeed = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1","body":{"stringValue":"claude_code.tool_decision"},"attributes":[{"key":"event.name","value":{"stringValue":"tool_decision"}},` +
		`{"key":"session.id","value":{"stringValue":"s"}},{"key":"decision","value":{"stringValue":"reject"}},{"key":"duration_ms","value":{"doubleValue":1.5}}]}]}]}]}` + "\n{}\n"
)

// fuzzImport has a ledger take every step of a file, and reads the file again for the same keys.
func fuzzImport(f *testing.F, seeds ...string) {
	tenant := scratch.Tenants(f)
	stepsOf := func(content []byte) (steps []source.Step, keys string) {
		_, _ = readLines(bytes.NewReader(content), file{path: "s.jsonl"}, func(s source.Step) error { // what came before an error is recorded too
			steps, keys = append(steps, s), keys+s.Key+"\n"
			return nil
		}, func(err error) error { return err })
		return steps, keys
	}
	for _, seed := range seeds {
		steps, _ := stepsOf([]byte(seed))
		Equal(f, len(steps) > 0, true, "the seed has steps")
	}
	fuzzing.JSON(f, seeds, func(t *testing.T, file []byte) {
		steps, keys := stepsOf(file)
		_, again := stepsOf(file)
		Equal(t, again, keys, "the keys of a second reading")
		bySession := map[record.RunOptions][]record.Step{}
		for _, s := range steps {
			Equal(t, s.Key != "" && s.Session != "", true, "the step has a key and a session")
			opts := record.RunOptions{Source: s.Source, Session: s.Session}
			s.Key, s.Covers = "", nil // or it would be skipped as known
			bySession[opts] = append(bySession[opts], s.Step)
		}
		for opts, steps := range bySession {
			_, _, err := tenant(t).Record(t.Context(), opts, steps...)
			OK(t, err)
		}
	})
}

func FuzzTranscript(f *testing.F) { fuzzImport(f, transcriptSeed) }
func FuzzRollout(f *testing.F)    { fuzzImport(f, rolloutSeed) }
func FuzzCopilot(f *testing.F)    { fuzzImport(f, copilotSeed) }
func FuzzGemini(f *testing.F)     { fuzzImport(f, geminiSeed, formerGeminiSeed) }
func FuzzCursor(f *testing.F)     { fuzzImport(f, cursorSeed) }
func FuzzOTLPFile(f *testing.F) {
	fuzzImport(f, spansSeed, logsSeed, "["+strings.ReplaceAll(spansSeed, "\n", "")+"]")
}

func FuzzCompressedFileReadsAlike(f *testing.F) {
	packer := Must(zstd.NewWriter(nil))
	fuzzing.Text(f, []string{transcriptSeed, rolloutSeed, logsSeed, copilotSeed, geminiSeed}, func(t *testing.T, text string) {
		var outcomes [2]string
		for i, content := range [][]byte{[]byte("\r\n" + text), packer.EncodeAll([]byte("\r\n"+text), nil)} {
			path := filepath.Join(t.TempDir(), "x")
			OK(t, os.WriteFile(path, content, 0o600))
			report, err := read(t.Context(), file{path: path}, io.Discard, func(s source.Step) error { outcomes[i] += s.Key + "\n"; return nil })
			outcomes[i] += fmt.Sprint(report.Unparsed, report.Unfinished, len(report.Refused), err == nil)
		}
		Equal(t, outcomes[1], outcomes[0], "what the compressed file gives")
	})
}
