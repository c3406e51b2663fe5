package verify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A document is a JSON file of evidence. Its layout is free, and its values are not.
type document struct {
	*verifier
	in *boundedReader
	// members holds the top-level members that have been met. Steps that were
	// checked as they were read stand there as an empty list.
	members map[string]jsontext.Value
	capsule *sequence.Capsule
	shown   []json.RawMessage
}

const (
	// maxShown is how many of a capsule's steps the report shows.
	maxShown = 50
	// maxUnstreamed bounds the steps of a capsule in which they precede the envelope.
	maxUnstreamed = 256 << 20
	// maxMembers is more than any evidence has, and the first few say what the file is.
	maxMembers = 16
)

func (v *verifier) newDocument(ctx context.Context, evidence io.Reader) *document {
	return &document{
		verifier: v,
		in:       &boundedReader{ctx: ctx, r: usertext.NewReader(evidence)},
		members:  map[string]jsontext.Value{},
	}
}

// check reads and checks the file. Malformed evidence is a finding. It is an error if the
// file cannot be read, or is not meant as evidence.
func (d *document) check(r *Report) error {
	malformed := d.read()
	if d.in.failure != nil {
		return d.in.failure
	}
	kind, err := d.kind()
	if err != nil {
		return err
	}
	r.Evidence = kind
	if malformed != nil {
		d.reportMalformed(kind, malformed)
		return nil
	}

	switch kind {
	case Capsule:
		malformed = d.checkCapsule(r)
	case InclusionProof:
		malformed = d.checkInclusion(r)
	default:
		var proof format.Proof
		proof, malformed = d.decodeConsistency()
		if malformed != nil {
			break
		}
		if err := d.checkConsistency(r, proof); err != nil {
			return err
		}
	}
	if malformed != nil {
		d.reportMalformed(kind, malformed)
		return nil
	}
	d.checkUnanswered(r)
	return nil
}

func (d *document) reportMalformed(kind Evidence, why error) {
	reason := sequence.BadProof
	if kind == Capsule {
		reason = sequence.BadCapsule
	}
	d.reportLast(sequence.Finding{Reason: reason, Detail: why.Error()})
}

// read fills d.members, as far as the file is well formed.
func (d *document) read() error {
	dec := jsontext.NewDecoder(d.in)
	d.in.allow(dec, format.MaxLine)
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	for dec.PeekKind() != '}' && len(d.members) < maxMembers {
		token, err := dec.ReadToken()
		if err != nil {
			return format.Plain(err)
		}
		name := token.String()
		value, err := d.readMember(dec, name)
		d.members[name] = value // even the name of a damaged member says what the file is
		if err != nil {
			return err
		}
		d.in.allow(dec, format.MaxLine)
	}
	if _, err := dec.ReadToken(); err != nil {
		return format.Plain(err)
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the end of the JSON object")
	}
	return nil
}

func (d *document) readMember(dec *jsontext.Decoder, name string) (jsontext.Value, error) {
	switch {
	case name == "steps" && d.members["envelope"] != nil:
		return jsontext.Value("[]"), d.readSteps(dec)
	case name == "steps":
		d.in.allow(dec, maxUnstreamed)
	}
	value, err := dec.ReadValue()
	return value.Clone(), format.Plain(err)
}

// decode parses all the members into v, once the steps have been checked.
func (d *document) decode(v any, version string) error {
	steps := d.members["steps"]
	stepsCameFirst := d.capsule == nil && steps != nil && d.members["envelope"] != nil
	if stepsCameFirst {
		if err := d.readSteps(jsontext.NewDecoder(bytes.NewBuffer(steps))); err != nil {
			return err
		}
		d.members["steps"] = jsontext.Value("[]")
	}
	if stated := d.format(); stated != version {
		return fmt.Errorf("its format is %.40q, and this version reads %q", stated, version)
	}
	return format.DecodeMembers(d.members, v)
}

func (d *document) format() (name string) {
	_ = format.Decode(d.members["format"], &name) // any other value names no format
	return name
}

// kind says what the file is meant to be, however damaged it is.
func (d *document) kind() (Evidence, error) {
	name := d.format()
	switch {
	case strings.HasPrefix(name, "deedlog.capsule."), d.has("envelope"):
		return Capsule, nil
	case strings.HasPrefix(name, "deedlog.inclusion."), d.has("log"):
		return InclusionProof, nil
	case d.has("hashes"):
		return ConsistencyProof, nil
	case name == format.DisclosureFormat:
		return "", remedy.GiveAsDisclosure.For(notEvidence("a disclosure"))
	case name == format.TrustFormat, name == format.TrustFormatV2:
		return "", remedy.GiveAsTrustFile.For(notEvidence("a trust file"))
	case d.has("events_sha256"), d.has("actor_kind"):
		return "", notEvidence("one file of an archive; give the whole folder or zip")
	}
	return "", remedy.GiveEvidenceFile.For(notEvidence("no archive, capsule or proof"))
}

func (d *document) has(member string) bool {
	_, ok := d.members[member]
	return ok
}

func notEvidence(what string) error { return errors.New("the file given as evidence is " + what) }

// A boundedReader keeps a decoder from buffering more than one value's worth.
type boundedReader struct {
	ctx              context.Context
	r                io.Reader
	done, end, limit int64
	failure          error // of reading, about which there is no verdict
}

// allow lets the next value have limit bytes.
func (b *boundedReader) allow(dec *jsontext.Decoder, limit int64) {
	b.limit = limit
	b.end = dec.InputOffset() + limit
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.done > b.end {
		return 0, fmt.Errorf("a value is over the limit of %d MiB", b.limit>>20)
	}
	if err := b.ctx.Err(); err != nil {
		b.failure = err
		return 0, err
	}
	room := min(int64(len(p)), b.end+1-b.done)
	n, err := b.r.Read(p[:room])
	b.done += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failure = err
	}
	return n, err
}
