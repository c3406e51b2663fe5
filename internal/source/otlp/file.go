package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

var jsonStart = sync.OnceValue(func() *regexp.Regexp {
	const (
		emptyRequests = `(?:\s*\{\s*\})*`
		plainMembers  = `(?:\s*"\w*"\s*:\s*(?:"[^"]*"|[\w.+-]+)\s*,)*`
		signal        = `"(?:resource_?(?i:spans|logs|metrics)|batches)"`
	)
	return regexp.MustCompile(`^` + emptyRequests + `\s*\[?\s*\{` + plainMembers + `\s*` + signal)
})

// IsJSON reports whether a file that starts so holds requests in JSON, or is Gemini CLI's telemetry file.
func IsJSON(start []byte) bool { return jsonStart().Match(start) || isDumped(start) }

// IsProtobuf reports whether a file that starts so may be a request in protobuf: it
// starts with field 1, and has the tag of field 2, which no text has.
func IsProtobuf(start []byte) bool {
	return len(start) > 0 && start[0] == 0x0a && bytes.IndexByte(start, 0x12) > 0
}

// A File reads requests: one a line, one after another, or a list of them. It also reads Gemini CLI's dump.
type File struct {
	emit          func(source.Step) error
	report        source.Report
	document      []byte
	started, over bool
	// documentLine is the number of the document's first line.
	documentLine int
	// seenInDump counts the equal records of a dump. It is nil until the file has proved to be one.
	seenInDump map[string]int
}

// NewFile returns a reader that passes each step to emit.
func NewFile(emit func(source.Step) error) *File {
	return &File{emit: emit, report: source.Report{Telemetry: true}}
}

// Line takes the file's next line. A bad request costs no other line's.
func (f *File) Line(line usertext.Line) error {
	whole := jsontext.Value(line.Text).IsValid(lenient...)
	// A file that is laid out starts with a short line.
	startsLaidOut := !f.started && !whole && !line.TooLong && !bytes.Contains(line.Text, []byte(`Id"`))
	laidOut := f.document != nil || startsLaidOut
	f.started = true
	switch {
	case f.over:
	case laidOut && (line.TooLong || len(f.document)+len(line.Text) > source.MaxLine):
		f.over, f.document = true, nil
		f.refuse("the file", errors.New("it is over the limit of 256 MiB for one document; write one request a line"))
	case line.TooLong:
		f.refuse(fmt.Sprint("line ", line.Number), errors.New("it is over the limit of 256 MiB"))
	case laidOut:
		return f.extendDocument(line)
	case !whole && line.Unterminated && line.Number > 1:
		f.report.Unfinished = line.Number
	default:
		return f.requests(line.Text, fmt.Sprint("line ", line.Number))
	}
	return nil
}

// extendDocument keeps a line for the end of the file, unless it ends an object of a dump.
func (f *File) extendDocument(line usertext.Line) error {
	if len(f.document) == 0 {
		f.documentLine = line.Number
	}
	f.document = append(append(f.document, line.Text...), '\n')
	if string(line.Text) != "}" || !f.isDump() {
		return nil
	}
	if f.seenInDump == nil {
		f.seenInDump = map[string]int{}
	}
	where := fmt.Sprint("the object at line ", f.documentLine)
	batch, err := readDumped(f.document, f.seenInDump)
	f.document = []byte{}
	if err != nil {
		f.refuse(where, err)
		return nil
	}
	return f.add(where, batch)
}

func (f *File) isDump() bool { return f.seenInDump != nil || isDumped(f.document) }

// End reads a file that is laid out over many lines.
func (f *File) End() (source.Report, error) {
	if len(f.document) > 0 && f.isDump() {
		f.report.Unfinished = f.documentLine // the client is still writing it
		return f.report, nil
	}
	err := f.requests(f.document, "")
	return f.report, err
}

func (f *File) requests(text []byte, line string) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...)
	for n := 1; ; {
		var request []byte
		var err error
		kind := dec.PeekKind()
		opensList := kind == '[' && dec.StackDepth() == 0
		if opensList || kind == ']' {
			_, err = dec.ReadToken()
		} else {
			request, err = dec.ReadValue()
		}
		where := line
		if line == "" || dec.StackDepth() > 0 {
			where = fmt.Sprint("request ", n)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			f.refuse(where, format.Plain(err))
			return nil
		case request != nil:
			n++
			if err := f.request(where, request); err != nil {
				return err
			}
		}
	}
}

// request returns only the errors of emit.
func (f *File) request(where string, text []byte) error {
	batch, err := JSON(text, Either, admitFromFile)
	if err != nil {
		f.refuse(where, err)
		return nil
	}
	return f.add(where, batch)
}

// Protobuf reads a whole file that is one request, and reports whether it is one.
func (f *File) Protobuf(data []byte) (ok bool, err error) {
	for _, signal := range []Signal{Traces, Logs} {
		batch, err := Protobuf(data, signal, admitFromFile)
		if errors.Is(err, errTooMany) {
			f.refuse("its request", err)
			return true, nil
		}
		if err == nil && len(batch.Steps) > 0 {
			return true, f.add("its request", batch)
		}
	}
	return false, nil
}

func (f *File) add(where string, batch Batch) error {
	if batch.Rejected > 0 {
		f.note(where + ": " + Rejection(batch.Rejected))
	}
	for _, step := range batch.Steps {
		if err := f.emit(step); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) refuse(where string, err error) {
	f.note(fmt.Sprintf("%s was not recorded: %v", where, err))
}

// note lists the first refusals, and counts the rest.
func (f *File) note(refusal string) {
	const maxListed = 5
	if len(f.report.Refused) < maxListed {
		f.report.Refused = append(f.report.Refused, refusal)
	} else {
		f.report.MoreRefused++
	}
}

var errTooMany = errors.New("it is over the limit of 500,000 spans or records, or of 8,000,000 parts; " +
	"write smaller requests, one a line")

func admitFromFile(size Size) error {
	if size.Records > 500_000 || size.Parts > 8_000_000 {
		return errTooMany
	}
	return nil
}

// Rejection says why spans were not recorded.
func Rejection(spans int) string {
	return usertext.Count(spans, "span has", "spans have") + " no trace id or no span id, and cannot be recorded"
}
