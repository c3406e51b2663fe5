package evidence

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A Run is what the evidence shows of a run.
type Run struct {
	record.RunInfo `json:",inline"`
	// BegunEarlier is set if it was opened before the evidence starts. OpenedAt is then of its
	// first event here, and only its seal tells its session and source.
	BegunEarlier bool `json:"begun_earlier,omitzero"`
	// Here spans its events in the evidence.
	Here format.Span `json:"-"`

	inPeriod bool
}

// State says in a few words how the run ended.
func (run Run) State() string {
	switch {
	case !run.Sealed:
		return "open"
	case run.End == "idle":
		return "sealed (no end seen)"
	}
	return "sealed (" + run.End + ")"
}

// Walk calls visit for every event, with its run if it has one. It calls done for each run of
// the population, which is those with an event in the period, at its seal or else at the end.
// Memory grows only with the runs that are open at one time.
func (e *Evidence) Walk(ctx context.Context, visit func(*Record, *Run) error, done func(*Run)) error {
	open := map[uint64]*Run{}
	for r, err := range e.Scan(ctx, Everything) {
		if err != nil {
			return err
		}
		var run *Run
		if r.InRun() {
			run = open[r.Run()]
			if run == nil {
				run = &Run{RunInfo: record.RunInfo{ID: r.Run()}}
				open[run.ID] = run
			}
			run.take(r)
		}
		if visit != nil {
			if err := visit(r, run); err != nil {
				return err
			}
		}
		if r.Action != format.ActionRunSeal {
			continue
		}
		delete(open, run.ID)
		if run.inPeriod {
			done(run)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		if open[id].inPeriod {
			done(open[id])
		}
	}
	return nil
}

func (run *Run) take(r *Record) {
	run.LastAt, _ = format.ParseTimestamp(r.OccurredAt) // all that follows has been verified too
	if run.Here.From == 0 {
		run.Here.From = r.Seq
		run.OpenedAt = run.LastAt
		run.BegunEarlier = r.Action != format.ActionRunOpen
	}
	run.Here.To = r.Seq
	run.inPeriod = run.inPeriod || r.InPeriod
	switch {
	case r.Action == format.ActionRunOpen:
		var meta format.RunMeta
		_ = format.DecodeMeta(r.Meta, &meta)
		run.describe(meta)
		run.Token = format.TokenOf(r.Actor)
	case r.Action == format.ActionRunSeal:
		var meta format.SealMeta
		_ = format.DecodeMeta(r.Meta, &meta)
		seal, _ := meta.Envelope.Seal()
		run.describe(seal.RunMeta)
		run.Sealed = true
		run.End = seal.End
		run.Steps = seal.Count
	case run.BegunEarlier && r.Meta != nil:
		link, _ := format.ParseStepLink(r.Meta)
		run.Steps = link.Index + 1
	default:
		run.Steps++
	}
}

func (run *Run) describe(meta format.RunMeta) {
	run.Session = meta.Session
	run.Source = meta.Source
	run.Suite = meta.Suite
	run.Previous = meta.Previous
}

// A Picker keeps the N runs that rank first.
type Picker struct {
	N int
	// Rank orders runs by their ids. It returns nil for one that is not wanted.
	Rank func(id uint64) []byte
	// Of counts the runs that were offered.
	Of uint64
	// IsByName is set if a user has named the runs.
	IsByName bool

	kept []ranked
}

type ranked struct {
	rank []byte
	run  Run
}

// Newest picks the n runs that were opened last.
func Newest(n int) *Picker {
	return &Picker{N: n, Rank: func(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, ^id) }}
}

// Sample picks n runs by a rule that anyone can repeat: the lowest SHA-256 of "<seed>:<run>".
func Sample(n int, seed string) *Picker {
	return &Picker{N: n, Rank: func(id uint64) []byte {
		digest := sha256.Sum256(fmt.Appendf(nil, "%s:%d", seed, id))
		return digest[:]
	}}
}

// Named picks the runs with these ids.
func Named(ids []uint64) *Picker {
	return &Picker{N: len(ids), IsByName: true, Rank: func(id uint64) []byte {
		if !slices.Contains(ids, id) {
			return nil
		}
		return []byte{}
	}}
}

// Offer considers a run.
func (p *Picker) Offer(run *Run) {
	p.Of++
	if rank := p.Rank(run.ID); rank != nil {
		p.kept = append(p.kept, ranked{rank, *run})
	}
	if len(p.kept)/2 > p.N {
		p.trim()
	}
}

func (p *Picker) trim() {
	slices.SortFunc(p.kept, func(a, b ranked) int { return bytes.Compare(a.rank, b.rank) })
	p.kept = p.kept[:min(len(p.kept), p.N)]
}

// Runs returns those that were picked, oldest first.
func (p *Picker) Runs() []Run {
	p.trim()
	runs := make([]Run, len(p.kept))
	for i, k := range p.kept {
		runs[i] = k.run
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.ID, b.ID) })
	return runs
}
