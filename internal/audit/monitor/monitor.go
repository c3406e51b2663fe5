// Package monitor follows one log, and keeps the newest checkpoint that is proven to
// extend all those before it.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// The kinds of failure. Any other is of this host.
var (
	// ErrFork means that the log has signed a second history, or gone back.
	ErrFork = errors.New("FORK")
	// ErrFalse means that a checkpoint is damaged or of another log.
	ErrFalse = errors.New("the checkpoint is false")
	// ErrUntrusted means that a checkpoint is not signed as the trust file asks.
	ErrUntrusted = errors.New("the checkpoint cannot be trusted")
	// ErrDenied means that the server does not take the token.
	ErrDenied = errors.New("the server refuses the token")
	// ErrAway means that the log did not answer, which a later try may mend.
	ErrAway = errors.New("the log cannot be read")
)

// A Monitor keeps its checkpoint in the file State, and one that conflicts in State.fork.
// With no Tenant it follows that of the first checkpoint, kept or seen.
type Monitor struct {
	sequence.Config
	Source Source
	State  string
}

func (m *Monitor) forkFile() string { return m.State + ".fork" }

// Step looks at the log once, and returns the checkpoint that is kept and whether it is new.
func (m *Monitor) Step(ctx context.Context) (kept *format.Note, advanced bool, err error) {
	if _, err := os.Stat(m.forkFile()); err == nil {
		const text = "%w: an earlier run found one, and kept it in %s. Move that file away once it is explained"
		return nil, false, fmt.Errorf(text, ErrFork, m.forkFile())
	}
	kept, err = m.kept()
	if err != nil {
		return nil, false, err
	}
	text, err := m.Source.Checkpoint(ctx)
	if refusesToken(err) {
		return kept, false, fmt.Errorf("%w: %w", ErrDenied, err)
	}
	if err != nil {
		return kept, false, fmt.Errorf("%w: %w", ErrAway, err)
	}
	seen, err := format.ParseNote(string(text))
	if err != nil {
		return kept, false, fmt.Errorf("%w: its answer is no checkpoint; check the URL", ErrAway)
	}
	if err := m.checkSigners(seen); err != nil {
		return kept, false, err
	}
	if kept != nil {
		if err := m.join(ctx, kept, seen); err != nil {
			return kept, false, err
		}
		if seen.Size <= kept.Size {
			return kept, false, nil
		}
	}
	return seen, true, durable.WriteFile(m.State, text)
}

func refusesToken(err error) bool {
	refusal, isRefusal := errors.AsType[*client.Error](err)
	return isRefusal && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden)
}

// kept returns the checkpoint in the state file, or nil if there is no such file.
func (m *Monitor) kept() (*format.Note, error) {
	file, err := os.ReadFile(m.State)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	note, err := format.ParseNote(usertext.Note(file))
	if err != nil {
		return nil, fmt.Errorf("%s holds no checkpoint (%w), and is left as it is", m.State, err)
	}
	m.Tenant = cmp.Or(m.Tenant, note.Tenant())
	if _, fault := m.CheckNote(note); fault.Reason != "" {
		return nil, fmt.Errorf("%s cannot be used: %s", m.State, fault.Detail)
	}
	return note, nil
}

func (m *Monitor) checkSigners(note *format.Note) error {
	const hint = "If the ledger's keys have changed, get its current trust file"
	m.Tenant = cmp.Or(m.Tenant, note.Tenant())
	signatures, fault := m.CheckNote(note)
	missing := m.MissingKeys(signatures)
	switch {
	case fault.Reason == sequence.CheckpointUnverifiable:
		return fmt.Errorf("%w: %s\n%s", ErrUntrusted, fault.Detail, hint)
	case fault.Reason != "":
		return fmt.Errorf("%w: %s", ErrFalse, fault.Detail)
	case missing != nil:
		return fmt.Errorf("%w: it lacks the required key %s\n%s", ErrUntrusted, strings.Join(missing, ", "), hint)
	}
	return nil
}

// join fails unless the two checkpoints are of one history.
func (m *Monitor) join(ctx context.Context, kept, seen *format.Note) (err error) {
	small, large := kept.Checkpoint, seen.Checkpoint
	if large.Size < small.Size {
		small, large = large, small
	}
	var proof []format.Hash
	if small.Size < large.Size {
		proof, err = m.Source.Prove(ctx, small.Size, large, seen.Size < kept.Size)
	}
	if errors.Is(err, errGone) {
		return m.fork(seen, fmt.Sprintf("the log had %d events, and now has only %d", kept.Size, seen.Size))
	}
	if err != nil {
		return fmt.Errorf("%w: it gives no proof from size %d to %d: %w", ErrAway, small.Size, large.Size, err)
	}
	if merkle.SHA256.VerifyConsistency(small.Size, large.Size, proof, small.Root, large.Root) != nil {
		const text = "its checkpoint of %d events is not of the same history as the one of %d that was kept"
		return m.fork(seen, fmt.Sprintf(text, seen.Size, kept.Size))
	}
	return nil
}

// fork keeps the checkpoint that conflicts, and returns the error that tells of it.
func (m *Monitor) fork(seen *format.Note, what string) error {
	keepErr := durable.WriteFile(m.forkFile(), []byte(seen.Text))
	const text = "%w in %s: %s\nKeep %s and %s: the ledger's keys signed both"
	return errors.Join(fmt.Errorf(text, ErrFork, seen.Origin, what, m.State, m.forkFile()), keepErr)
}
