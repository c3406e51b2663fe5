package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/witness"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Witnesses are C2SP witnesses, which cosign a checkpoint only if it extends the last
// that they saw. The zero value is those that the trust file has.
//
// Once it has any, evidence verifies only with their quorum, so an export, a capsule or a
// proof asks them for a cosignature if it has none that serves.
type Witnesses struct {
	// Add lists more. Each that is new, or has a new URL, must cosign before any is added.
	Add []Witness
	// Quorum, if positive, is how many must cosign from now on. Otherwise a new witness
	// raises the quorum to a majority.
	Quorum int
}

// A Witness is one of [Witnesses].
type Witness struct {
	URL string // to which /add-checkpoint is added
	Key string // its verifier key
}

func (Witnesses) Type() string { return format.AnchorWitness }

func (w Witnesses) Check() error {
	_, err := w.open(0)
	return err
}

func (w Witnesses) open(timeout time.Duration) (service, error) {
	p := panel{quorum: w.Quorum, timeout: timeout}
	for _, add := range w.Add {
		_, urlErr := outbound.New(add.URL, timeout)
		key, err := format.ParseWitnessKey(strings.TrimSpace(add.Key))
		if err := cmp.Or(err, urlErr); err != nil {
			return nil, fmt.Errorf("a witness cannot be used: %w", err)
		}
		p.keys, p.urls = append(p.keys, key), append(p.urls, add.URL)
	}
	return p, nil
}

type panel struct {
	keys    []format.WitnessKey
	urls    []string
	quorum  int
	timeout time.Duration
}

func (p panel) pinIn(public *keyring.Public) {
	for i, key := range p.keys {
		public.PinWitness(key, p.urls[i])
	}
	if p.quorum > 0 {
		public.Trust.WitnessQuorum = p.quorum
	}
}

func (p panel) settled(public *keyring.Public, _ *anchor) bool {
	before := format.Encode(public)
	p.pinIn(public)
	return bytes.Equal(before, format.Encode(public))
}

func (p panel) attest(ctx context.Context, job *anchoring) (attested, error) {
	public, err := job.keys.Read()
	if err != nil {
		return attested{}, err
	}
	knownAt := maps.Clone(public.WitnessURLs)
	p.pinIn(public)
	trust := public.Trust
	if len(trust.Witnesses) == 0 {
		return attested{}, errors.New("the ledger has no witness; name one with `deedlog anchor --witness URL --witness-key KEY`")
	} else if err := trust.Check(); err != nil {
		return attested{}, fmt.Errorf("the trust file would be wrong: %w", err)
	}

	got := attested{note: job.checkpoint.note, evidence: struct{}{}}
	var names []string
	newFailed := false
	for i, answer := range p.askAll(ctx, job, public) {
		if w := trust.Witnesses[i]; answer.err != nil {
			got.warnings = append(got.warnings, fmt.Sprintf("the witness %s did not cosign: %v", w.Key.Name(), answer.err))
			got.disputed = got.disputed || errors.Is(answer.err, witness.ErrFork)
			newFailed = newFailed || knownAt[w.Key.String()] != public.WitnessURLs[w.Key.String()]
		} else {
			got.note, names = got.note+answer.Line, append(names, w.Key.Name())
		}
	}
	switch failures := strings.Join(got.warnings, "\n"); {
	case ctx.Err() != nil:
		return attested{}, context.Cause(ctx)
	case newFailed:
		return attested{}, errors.New(failures)
	case len(names) < trust.WitnessQuorum:
		short := fmt.Errorf("%d of the witnesses cosigned, and the trust file needs %d\n%s", len(names), trust.WitnessQuorum, failures)
		return attested{}, quorumError{short, got.disputed}
	}
	got.by = strings.Join(names, ", ")
	return got, job.pin(ctx, p.pinIn)
}

// A quorumError says that too few witnesses cosigned.
type quorumError struct {
	error
	disputed bool // whether one of them has seen another history
}

func (e quorumError) oneLine() string { return strings.ReplaceAll(e.Error(), "\n", "; ") }

type answer struct {
	*format.Cosignature
	err error
}

func (p panel) askAll(ctx context.Context, job *anchoring, public *keyring.Public) []answer {
	note, noteErr := format.ParseNote(job.checkpoint.note)
	request := witness.Request{Note: note, LogKey: public.LogKey(), Prove: func(from uint64) ([]format.Hash, error) {
		_, proof, err := job.prove(ctx, from)
		return proof, err
	}}
	if job.last != nil {
		request.Old = min(job.last.Size, job.checkpoint.Size)
	}
	answers := make([]answer, len(public.Trust.Witnesses))
	var asking sync.WaitGroup
	for i, w := range public.Trust.Witnesses {
		asking.Go(func() {
			a := &answers[i]
			at, err := outbound.New(public.WitnessURLs[w.Key.String()], p.timeout)
			if a.err = cmp.Or(noteErr, err); a.err == nil {
				a.Cosignature, a.err = witness.Ask(ctx, at, w.Key, request)
			}
			if a.err == nil {
				a.err = job.checkClock(a.At)
			}
		})
	}
	asking.Wait()
	return answers
}

// evidenceCover returns a checkpoint over the events up to seq that has all that the
// trust file requires, the witnesses' quorum included.
func (l *Ledger) evidenceCover(ctx context.Context, tenant string, seq uint64, progress func(done, total int64)) (*checkpoint, error) {
	public, keysErr := l.keys.Read()
	retired, err := l.retirement(ctx, tenant)
	if err := cmp.Or(keysErr, err); err != nil {
		return nil, err
	} else if public.Trust.WitnessQuorum == 0 {
		return l.coverUpTo(ctx, tenant, seq, progress)
	}
	job := &anchoring{Ledger: l, tenant: tenant}
	serves := func() bool {
		job.last, _ = l.newestAnchor(ctx, tenant, format.AnchorWitness) // a new one mends a damaged one
		return job.last != nil && job.last.Size >= seq && meets(tenant, job.last.parsed, &public.Trust)
	}
	// Once before the lock, which is held while a witness is slow.
	if serves() {
		return &job.last.checkpoint, nil
	}
	if retired != nil {
		last, err := l.coverUpTo(ctx, tenant, seq, progress)
		if err != nil {
			return nil, err
		}
		return l.cosignRetired(ctx, retired, last, job.last)
	}
	unlock, err := l.exclusive(ctx, format.AnchorWitness, tenant)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if serves() {
		return &job.last.checkpoint, nil
	}
	if job.checkpoint, err = l.coverUpTo(ctx, tenant, seq, progress); err != nil {
		return nil, err
	}
	cosigned, err := job.run(ctx, format.AnchorWitness, panel{})
	if err != nil && job.last != nil && meets(tenant, job.last.parsed, &public.Trust) {
		return nil, fmt.Errorf("%w\nThe events up to %d are cosigned already, so `deedlog export --to-seq %[2]d` needs no witness", err, job.last.Size)
	} else if err != nil {
		return nil, err
	}
	return &checkpoint{Checkpoint: job.checkpoint.Checkpoint, note: cosigned.Checkpoint, warnings: cosigned.Warnings}, nil
}

// meets reports whether a note is a tenant's, and has every signature that a trust file requires.
// One that rests on a revoked key does not.
func meets(tenant string, note *format.Note, trust *format.Trust) bool {
	config := sequence.Config{Tenant: tenant, Trust: trust}
	signatures, fault := config.CheckNote(note)
	return fault.Reason == "" && config.Unmet(signatures) == nil && config.MissingKeys(signatures) == nil
}
