package anchoring

import (
	"bytes"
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
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// Witnesses are C2SP witnesses. The zero value is those that the trust file has. Package deedlog
// documents the fields.
type Witnesses struct {
	Add    []Witness
	Quorum int
}

// A Witness is one of [Witnesses].
type Witness struct {
	URL string
	Key string
}

func (Witnesses) Type() string { return format.AnchorWitness }

func (w Witnesses) open(timeout time.Duration) (service, error) {
	const unusable = "a witness cannot be used: %w"
	s := cosigners{quorum: w.Quorum, timeout: timeout}
	for _, add := range w.Add {
		key, err := format.ParseWitnessKey(strings.TrimSpace(add.Key))
		if err != nil {
			return nil, fmt.Errorf(unusable, err)
		}
		if _, err := outbound.New(add.URL, timeout); err != nil {
			return nil, fmt.Errorf(unusable, err)
		}
		s.added = append(s.added, addedWitness{key, add.URL})
	}
	return s, nil
}

// cosigners are the trust file's witnesses, and any that are being added.
type cosigners struct {
	added   []addedWitness
	quorum  int
	timeout time.Duration
}

type addedWitness struct {
	key format.WitnessKey
	url string
}

func (s cosigners) pinIn(public *keyring.Public) {
	for _, w := range s.added {
		public.PinWitness(w.key, w.url)
	}
	if s.quorum > 0 {
		public.Trust.WitnessQuorum = s.quorum
	}
}

func (s cosigners) isPinned(public *keyring.Public, _ *Recorded) bool {
	before := format.Encode(public)
	s.pinIn(public)
	return bytes.Equal(before, format.Encode(public))
}

func (s cosigners) attest(ctx context.Context, j *job) (attested, error) {
	public, err := j.readKeys()
	if err != nil {
		return attested{}, err
	}
	knownURLs := maps.Clone(public.WitnessURLs)
	s.pinIn(public)
	trust := public.Trust
	if len(trust.Witnesses) == 0 {
		return attested{}, remedy.AddWitness.For(errkind.NotFound.Errorf("the ledger has no witness"))
	}
	if err := trust.Check(); err != nil {
		return attested{}, fmt.Errorf("the trust file would be wrong: %w", err)
	}

	got := attested{note: j.checkpoint.Note, evidence: struct{}{}}
	var names []string
	aNewOneFailed := false
	for i, answer := range s.askAll(ctx, j, public) {
		key := trust.Witnesses[i].Key
		if answer.err == nil {
			got.note += answer.line
			names = append(names, key.Name())
			continue
		}
		got.warnings = append(got.warnings, hint.Sprintf("the witness %s did not cosign: %v", key.Name(), answer.err))
		if errors.Is(answer.err, witness.ErrFork) {
			got.disputed = true
		}
		if knownURLs[key.String()] != public.WitnessURLs[key.String()] {
			aNewOneFailed = true
		}
	}
	failures := strings.Join(got.warnings, "\n")
	switch {
	case ctx.Err() != nil:
		return attested{}, context.Cause(ctx)
	case aNewOneFailed:
		return attested{}, errors.New(failures)
	case len(names) < trust.WitnessQuorum:
		short := fmt.Errorf("%d of the witnesses cosigned, and the trust file needs %d\n%s", len(names), trust.WitnessQuorum, failures)
		return attested{}, quorumError{short, got.disputed}
	}
	got.by = strings.Join(names, ", ")
	return got, j.pin(ctx, s.pinIn)
}

// A quorumError says that too few witnesses cosigned.
type quorumError struct {
	error
	disputed bool // whether one of them has seen another history
}

type answer struct {
	line string
	err  error
}

// askAll returns the answers in the order of the trust file.
func (s cosigners) askAll(ctx context.Context, j *job, public *keyring.Public) []answer {
	answers := make([]answer, len(public.Trust.Witnesses))
	var asking sync.WaitGroup
	for i, w := range public.Trust.Witnesses {
		asking.Go(func() { answers[i].line, answers[i].err = s.ask(ctx, j, public, w.Key) })
	}
	asking.Wait()
	return answers
}

// ask returns a witness's cosignature, as a line of a note.
func (s cosigners) ask(ctx context.Context, j *job, public *keyring.Public, key format.WitnessKey) (string, error) {
	note, err := format.ParseNote(j.checkpoint.Note)
	if err != nil {
		return "", err
	}
	at, err := outbound.New(public.WitnessURLs[key.String()], s.timeout)
	if err != nil {
		return "", err
	}
	prove := func(from uint64) ([]format.Hash, error) {
		_, proof, err := j.prove(ctx, from)
		return proof, err
	}
	request := witness.Request{Note: note, LogKey: public.LogKey(), Prove: prove}
	if j.last != nil {
		request.Old = min(j.last.Size, j.checkpoint.Size)
	}
	cosignature, err := witness.Ask(ctx, at, key, request)
	if err != nil {
		return "", err
	}
	return cosignature.Line, j.checkClock(cosignature.At)
}
