package importer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/claude"
	"github.com/deedlog/deedlog/internal/source/codex"
	"github.com/deedlog/deedlog/internal/source/copilot"
	"github.com/deedlog/deedlog/internal/source/cursor"
	"github.com/deedlog/deedlog/internal/source/gemini"
	"github.com/deedlog/deedlog/internal/source/opencode"
	"github.com/deedlog/deedlog/internal/source/otlp"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

const clientTitles = "Claude Code, Codex, Copilot CLI, OpenCode, Gemini CLI or Cursor"

var (
	errEmpty       = errors.New("empty")
	errOtherFormat = errors.New("not a history of " + clientTitles + ", and not OTLP")
)

// read passes a file's steps to emit. It tells formats apart by their content.
func read(ctx context.Context, f file, progress io.Writer, emit func(source.Step) error) (source.Report, error) {
	switch f.form {
	case database:
		report, err := opencode.ReadDatabase(ctx, f.path, emit)
		if errors.Is(err, opencode.ErrOtherDatabase) {
			err = fmt.Errorf("%w; it is %w", errOtherFormat, err)
		}
		return report, err
	case storage:
		return opencode.ReadStorage(f.path, emit)
	default:
		return readStream(f, progress, emit)
	}
}

func readStream(f file, progress io.Writer, emit func(source.Step) error) (source.Report, error) {
	path := f.path
	file, err := os.Open(path)
	if err != nil {
		return source.Report{}, err
	}
	defer file.Close()
	growth := new(growth)
	in := bufio.NewReader(io.TeeReader(file, io.MultiWriter(progress, growth)))
	var header zstd.Header
	if start, _ := in.Peek(zstd.HeaderMaxSize); header.Decode(start) != nil {
		return readLines(in, f, emit, func(err error) error { return err })
	}
	unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return source.Report{}, err
	}
	defer unpacked.Close()
	growth.unpacked = unpacked
	return readLines(growth, f, emit, func(err error) error {
		if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return fmt.Errorf("%s needs a window over the limit of 128 MiB; unpack it, and import that", path)
		}
		if errors.Is(err, errGrowth) {
			return fmt.Errorf("%s %w; unpack it, and import that", path, err)
		}
		return fmt.Errorf("%s is cut off or damaged, and cannot be unpacked to its end: %w", path, err)
	})
}

// Zstandard lets a byte stand for 30,000. The window is the largest that the zstd program takes unasked.
const freeBytes, maxGrowth, maxWindow = 64 << 20, 1000, 128 << 20

var errGrowth = errors.New("is over the limit for a compressed file: it unpacks to more than 64 MiB and 1,000 times its size")

// growth is told of the packed bytes, and stops reading the unpacked ones once they are too many for those.
type growth struct {
	unpacked io.Reader
	in, out  int64
}

func (g *growth) Write(packed []byte) (int, error) {
	g.in += int64(len(packed))
	return len(packed), nil
}

func (g *growth) Read(p []byte) (int, error) {
	if g.out > freeBytes+maxGrowth*g.in {
		return 0, errGrowth
	}
	n, err := g.unpacked.Read(p)
	g.out += int64(n)
	return n, err
}

func readLines(content io.Reader, f file, emit func(source.Step) error, unreadable func(error) error) (source.Report, error) {
	var reader source.FileReader
	var first []byte
	in := bufio.NewReaderSize(content, 64<<10)
	start, _ := in.Peek(in.Size()) // an error comes again
	switch text := usertext.Decode(start); {
	case otlp.IsJSON(text):
		reader = otlp.NewFile(emit)
	case gemini.IsChat(text):
		reader = gemini.NewReader(emit, gemini.PlaceOf(f.path))
	case otlp.IsProtobuf(start):
		return readProtobuf(in, emit, unreadable)
	}
	for line, readErr := range usertext.Lines(in, source.MaxLine) {
		if readErr != nil {
			return source.Report{}, unreadable(readErr)
		}
		if reader == nil {
			first = line.Text
			reader = transcriptReader(first, f, emit)
		}
		if err := reader.Line(line); err != nil {
			return source.Report{}, withResemblance(err, first)
		}
	}
	if reader == nil {
		return source.Report{}, errEmpty
	}
	report, err := reader.End()
	return report, withResemblance(err, first)
}

// transcriptReader returns the reader for a file with this first line. Claude Code's comes
// last, since its transcripts have no header.
func transcriptReader(firstLine []byte, f file, emit func(source.Step) error) source.FileReader {
	switch {
	case codex.IsHeader(firstLine):
		return codex.NewReader(emit)
	case copilot.IsHeader(firstLine):
		return copilot.NewReader(emit)
	case cursor.IsFirstLine(firstLine):
		return cursor.NewReader(emit, cursor.PlaceOf(f.path))
	}
	return claude.NewReader(emit, f.beside())
}

// withResemblance says what a file looks like, if the error is that it is no transcript.
func withResemblance(err error, firstLine []byte) error {
	if errors.Is(err, claude.ErrOtherFormat) {
		return fmt.Errorf("%w%s", errOtherFormat, resemblance(firstLine))
	}
	return err
}

func readProtobuf(in io.Reader, emit func(source.Step) error, unreadable func(error) error) (source.Report, error) {
	data, err := io.ReadAll(io.LimitReader(in, source.MaxLine+1))
	if err != nil {
		return source.Report{}, unreadable(err)
	}
	reader := otlp.NewFile(emit)
	isRequest, err := reader.Protobuf(data)
	if !isRequest {
		return source.Report{}, fmt.Errorf("%w; if it is protobuf, it is cut off or over the limit of 256 MiB", errOtherFormat)
	}
	if err != nil {
		return source.Report{}, err
	}
	return reader.End()
}

// resemblance names the formats that people mistake for a transcript.
func resemblance(firstLine []byte) string {
	for _, other := range [][2]string{
		{"}\r{", "lines that end in CR alone, where a transcript has LF"},
		{`"hook_event_name"`, "hook payloads, which `deedlog hook` reads one at a time"},
		{`"resourceSpans"`, "OTLP within other JSON, where a file has just the requests"},
		{`"span_id"`, "spans in a form of some library's own; export them as OTLP"},
		{`"meta_blind"`, "a deedlog export, which `deedlog verify` checks"},
		{`"actor_kind"`, "events, which `deedlog append` reads"},
		{`"thread.started"`, "the output of `codex exec --json`; the rollout is in ~/.codex/sessions"},
		{`{"type":"init"`, "the output of `gemini -o stream-json`; the chat is in ~/.gemini"},
		{`"sessionID"`, "the output of `opencode run`, or one of OpenCode's own files; import ~/.local/share/opencode"},
		{`"parentId"`, "events of Copilot CLI without the first, which names the session; the transcript is in ~/.copilot"},
		{`{"$set":`, "a chat of Gemini CLI whose first line, which names the session, is missing"},
		{sqliteMagic, "an SQLite database, which is read only from a plain file"},
	} {
		if bytes.Contains(firstLine, []byte(other[0])) {
			return "; it looks like " + other[1]
		}
	}
	if bytes.HasPrefix(firstLine, []byte("[")) || string(firstLine) == "{" {
		return "; it looks like one JSON document, where a transcript has one object a line"
	}
	if bytes.Contains(firstLine, []byte(`"payload"`)) {
		return "; it looks like a rollout whose first line, which names the session, is missing or damaged"
	}
	for _, magic := range []string{"\x1f\x8b", "PK\x03\x04"} {
		if bytes.HasPrefix(firstLine, []byte(magic)) {
			return "; it is compressed, so unpack it first"
		}
	}
	return ""
}
