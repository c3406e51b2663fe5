// Package archive writes events as segments with signed manifests, to a folder,
// a zip file or a bucket, and fetches them back from a bucket.
package archive

import (
	"bufio"
	"crypto/sha256"
	"hash"
	"io"
	"path"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A Writer writes one tenant's range. It is done when it has been given the
// event at Last.
type Writer struct {
	Output        Output
	Origin        string
	Key           format.PrivateKey
	Last          uint64
	SegmentEvents uint64
	// Tree is the log tree before the next event.
	Tree merkle.Frontier
	// These go into the last manifest.
	Cover    string
	Proofs   []format.Proof
	Anchors  []format.Anchor
	Packaged bool

	manifest format.Manifest
	file     *bufio.Writer // nil between segments
	digest   hash.Hash
	line     []byte
}

// Add writes the next event.
func (w *Writer) Add(e *format.Event) error {
	if w.file == nil {
		if err := w.beginSegment(e); err != nil {
			return err
		}
	}
	w.line = e.AppendLine(w.line[:0])
	if _, err := w.file.Write(w.line); err != nil {
		return err
	}
	w.Tree, _ = w.Tree.Append(format.LogLeaf(e.Hash))
	if e.Seq == w.manifest.ToSeq {
		return w.endSegment(e)
	}
	return nil
}

func (w *Writer) span() format.Span {
	return format.Span{From: w.manifest.FromSeq, To: w.manifest.ToSeq}
}

func (w *Writer) beginSegment(first *format.Event) error {
	count := min(w.SegmentEvents, w.Last-first.Seq+1)
	w.manifest = format.Manifest{
		Format: format.ArchiveFormat, Origin: w.Origin, Tenant: first.Tenant,
		FromSeq: first.Seq, ToSeq: first.Seq + count - 1, Count: count,
		FirstHash: first.Hash, PrevLastHash: first.PrevHash, Frontier: w.Tree.Peaks(),
	}
	file, err := w.Output.Next(path.Join(first.Tenant, w.span().EventsFile()))
	if err != nil {
		return err
	}
	w.digest = sha256.New()
	w.file = bufio.NewWriterSize(io.MultiWriter(file, w.digest), 64<<10)
	return nil
}

func (w *Writer) endSegment(last *format.Event) error {
	if err := w.file.Flush(); err != nil {
		return err
	}
	w.file = nil
	w.manifest.LastHash = last.Hash
	w.manifest.EventsSHA256 = format.Hash(w.digest.Sum(nil))
	if last.Seq == w.Last {
		w.manifest.Cover = w.Cover
		w.manifest.Proofs = w.Proofs
		w.manifest.Anchors = w.Anchors
		w.manifest.Packaged = w.Packaged
	}
	file, err := w.Output.Next(path.Join(last.Tenant, w.span().ManifestFile()))
	if err != nil {
		return err
	}
	_, err = file.Write(w.manifest.Sign(w.Key))
	return err
}
