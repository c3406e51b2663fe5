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

// Reader checks evidence that is one JSON file: a capsule, an inclusion proof,
// or a consistency proof between two of the checkpoints in opts. As with [FS],
// an error says nothing about the evidence.
func Reader(ctx context.Context, evidence io.Reader, opts Options) (*Report, error) {
	v, err := newVerifier(opts)
	if err != nil {
		return nil, err
	}
	doc := &document{verifier: v, in: &boundedReader{ctx: ctx, r: usertext.NewReader(evidence)}, members: map[string]jsontext.Value{}}
	malformed := doc.read()
	if doc.in.failure != nil {
		return nil, doc.in.failure
	}
	report := &Report{Ranges: map[string]Range{}}
	if report.Evidence, err = doc.kind(); err != nil {
		return nil, err
	}
	reason := sequence.BadProof
	switch {
	case report.Evidence == Capsule:
		if reason = sequence.BadCapsule; malformed == nil {
			malformed = doc.checkCapsule(report)
		}
	case malformed != nil:
	case report.Evidence == InclusionProof:
		malformed = doc.checkInclusion(report)
	default:
		var proof format.Proof
		if malformed = format.DecodeMembers(doc.members, &proof); malformed == nil {
			malformed = proof.Check()
		}
		if malformed == nil {
			err = v.checkConsistency(report, proof)
		}
	}
	if err != nil {
		return nil, err
	}
	if malformed != nil {
		v.reportLast(sequence.Finding{Reason: reason, Detail: malformed.Error()})
	} else {
		v.checkRest(report)
	}
	v.conclude(report, false)
	return report, nil
}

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

const maxShown = 50

// maxUnstreamed bounds the steps of a capsule in which they precede the envelope.
const maxUnstreamed = 256 << 20

func (d *document) read() error {
	dec := jsontext.NewDecoder(d.in)
	d.in.allow(dec, format.MaxLine)
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	// No evidence has this many members, and the first few say what the file is.
	const maxMembers = 16
	for dec.PeekKind() != '}' && len(d.members) < maxMembers {
		token, err := dec.ReadToken()
		if err != nil {
			return format.Plain(err)
		}
		name := token.String()
		d.members[name] = nil
		if d.members[name], err = d.readMember(dec, name); err != nil {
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

func (d *document) readSteps(dec *jsontext.Decoder) error {
	var envelope jsontext.Value
	if err := format.DecodeRelaid(d.members["envelope"], &envelope); err != nil {
		return fmt.Errorf("its envelope: %w", err)
	}
	d.capsule = sequence.NewCapsule(envelope)
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '[' {
		return errors.New("its steps are not a list")
	}
	match := d.disclosure.of(format.TenantOf(d.capsule.Seal.Origin))
	match.sawPlace(d.capsule.Seal.Run, 0)
	for index := 0; dec.PeekKind() != ']'; index++ {
		var step format.CapsuleStep
		value, err := dec.ReadValue()
		if err = format.Plain(err); err == nil {
			step, err = format.ParseCapsuleStep(value)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", index, err)
		}
		d.capsule.Add(step, match.sawStep(d.capsule.Seal.Run, step.Leaf))
		if step.Step != nil && len(d.shown) < maxShown {
			d.shown = append(d.shown, []byte(step.Step))
		}
		d.in.allow(dec, format.MaxLine)
	}
	match.sawSeal(d.capsule.Seal)
	_, err := dec.ReadToken()
	return format.Plain(err)
}

// decode parses all the members into v, once the steps have been checked.
func (d *document) decode(v any, version string) error {
	if steps := d.members["steps"]; d.capsule == nil && steps != nil && d.members["envelope"] != nil {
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
	b.end, b.limit = dec.InputOffset()+limit, limit
}

func (b *boundedReader) Read(p []byte) (n int, err error) {
	if b.done > b.end {
		return 0, fmt.Errorf("a value is over the limit of %d MiB", b.limit>>20)
	}
	if err = b.ctx.Err(); err == nil {
		n, err = b.r.Read(p[:min(int64(len(p)), b.end+1-b.done)])
	}
	if b.done += int64(n); err != nil && !errors.Is(err, io.EOF) {
		b.failure = err
	}
	return n, err
}
