package forge

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// archive writes segments of eight events, and also returns the manifests in order.
func (l *ledger) archive(folder string) (files map[string][]byte, manifests [][]byte) {
	files = map[string][]byte{}
	for from := l.From; from <= l.To; from += 8 {
		span := format.Span{From: from, To: min(from+7, l.To)}
		lines := []byte{}
		for seq := span.From; seq <= span.To; seq++ {
			lines = append(lines, l.line(seq)...)
		}
		m := l.Manifest(span, lines)
		if span.To == l.To {
			l.addCover(&m)
			m.Packaged = folder == format.PackageArchive
		}
		part := fmt.Sprint("manifest ", from)
		text := l.edit(part, format.Encode(m))
		signed := withMember(text, "sig", l.signature(part, l.key, preimage("deedlog.manifest.v1", text)))
		manifests = append(manifests, signed)
		files[path.Join(folder, l.Tenant, span.EventsFile())] = lines
		files[path.Join(folder, l.Tenant, span.ManifestFile())] = signed
	}
	return files, manifests
}

func (l *ledger) addCover(m *format.Manifest) {
	m.Cover = l.note("cover", l.Cover)
	m.Proofs = []format.Proof{}
	sizes := append([]uint64{l.Cover}, l.Joined...)
	for _, a := range l.anchors {
		if a.Type != format.AnchorWitness && a.size >= l.To {
			m.Anchors = append(m.Anchors, a.Anchor)
			sizes = append(sizes, a.size)
		}
	}
	for _, size := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
		if size != l.To {
			m.Proofs = append(m.Proofs, l.proof(min(size, l.To), max(size, l.To)))
		}
	}
}

// documents returns the least that the verifier reads of a package's documents.
func (l *ledger) documents(lastManifest []byte) map[string][]byte {
	anchor := format.LedgerAnchor{Manifest: sha256.Sum256(lastManifest), Seq: l.To, Hash: l.Events[l.To-1].Hash, Integrity: "verified"}
	var props []map[string]string
	for _, p := range anchor.Properties() {
		props = append(props, map[string]string{"name": p[0], "ns": format.OSCALNamespace, "value": p[1]})
	}
	return map[string][]byte{
		format.PackageReport: append(anchor.ReportHead(), "<title>A report</title>\n"...),
		"oscal/results.json": fmt.Appendf(nil, `{"assessment-results":{"metadata":{"props":%s}}}`, format.Encode(props)),
		"runs.csv":           []byte("run,steps\n2,3\n4,2\n"),
	}
}

// pack writes a package for the days after its first event and before its last.
func (l *ledger) pack() map[string][]byte {
	files, manifests := l.archive(format.PackageArchive)
	end := l.To
	if l.Interim {
		end = 30
	}
	p := format.Package{
		Format:          format.PackageFormat,
		Origin:          l.Origin,
		Framework:       "soc2",
		Interim:         l.Interim,
		Period:          fmt.Sprintf("2026-06-%02d..2026-06-%02d", l.From+1, end),
		ManifestsSHA256: sha256.Sum256(slices.Concat(manifests...)),
	}
	documents := l.documents(manifests[len(manifests)-1])
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		document := l.edit("document "+name, documents[name])
		files[name] = document
		p.Files = append(p.Files, format.PackageFile{Name: name, Size: int64(len(document)), SHA256: sha256.Sum256(document)})
	}
	text := l.edit("package", format.Encode(p))

	subject := format.Upkeep(format.ActionPackage)
	subject.TargetKind = "period"
	subject.TargetID = p.Period
	meta := fmt.Appendf(nil, `{"framework":"soc2","from_seq":%d,"to_seq":%d}`, l.From, l.To)
	l.add(subject, meta, sha256.Sum256(preimage(format.PackageFormat, text)))
	const seal = Last + 1
	files[format.PackageManifest] = withMember(text, "seal", format.PackageSeal{
		Included:    l.included(seal, seal),
		Checkpoint:  l.note("package", seal),
		Consistency: l.proof(l.To, seal).Hashes,
	})
	return files
}

// value keeps text that is no JSON any more as a string, so that it can be written within a file.
func value(text []byte) jsontext.Value {
	var v any
	if json.Unmarshal(text, &v) != nil {
		return format.Encode(fmt.Sprintf("%q", text))
	}
	return text
}

func (l *ledger) included(seq, size uint64) format.Included {
	return format.Included{Event: value(l.line(seq)), Proof: Must(l.Tree().Inclusion(seq-1, size))}
}

func (l *ledger) logProof(seq uint64) format.LogProof {
	log := format.LogProof{Included: l.included(seq, l.Cover), Checkpoint: l.note("cover", l.Cover)}
	for _, a := range l.anchors {
		if a.size >= seq {
			log.Anchors = append(log.Anchors, format.ProvenAnchor{Anchor: a.Anchor, Proof: Must(l.Tree().Inclusion(seq-1, a.size))})
		}
	}
	return log
}

func (l *ledger) capsule() []byte {
	r := l.runs[cmp.Or(l.Of, 2)]
	envelope := format.EnvelopeOf(l.Events[r.seal-1].Meta)
	c := format.Capsule{Envelope: value(envelope), Format: format.CapsuleFormat, Log: l.logProof(r.seal)}
	for _, seq := range r.steps {
		step := format.CapsuleStep{Leaf: l.Events[seq-1].PayloadHash}
		if !slices.Contains(l.Withheld, seq) {
			step.Step = value(l.Events[seq-1].Meta)
		}
		c.Steps = append(c.Steps, step)
	}
	return c.File()
}

func (l *ledger) inclusion() []byte {
	in := format.Inclusion{Format: format.InclusionFormat, Log: l.logProof(l.Of)}
	if l.Of == 9 {
		in.Erasure = new(l.included(14, l.Cover))
	}
	return append(format.Encode(in), '\n')
}

func (l *ledger) disclosure() []byte {
	d := format.Disclosure{Format: format.DisclosureFormat, Origin: l.Origin}
	for _, seq := range l.Disclosed {
		d.Run = l.Events[seq-1].Run()
		content := map[string]format.Opening{"input": opening(seq)}
		d.Steps = append(d.Steps, format.DisclosedStep{Step: value(l.Events[seq-1].Meta), Content: content})
	}
	return d.File()
}

// Zip deflates the files, but stores manifests.
func Zip(files map[string][]byte) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if path.Ext(name) == ".json" {
			header.Method = zip.Store
		}
		Must(Must(w.CreateHeader(header)).Write(files[name]))
	}
	Must(0, w.Close())
	return b.Bytes()
}
