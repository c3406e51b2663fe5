package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

var key = forge.Key("checkpoint")

// history returns ten events. Two histories share those before the seq at which one of them turns.
func history(turnsAt uint64) *forger.Log {
	log := forger.NewLog("example", "acme")
	for log.Size() < 10 {
		e := log.Draft(time.Unix(0, 0), format.Upkeep(format.ActionHeartbeat), []byte("{}"))
		if e.Seq == turnsAt {
			e.Actor = "another"
		}
		log.Append(e, key.Sign)
	}
	return log
}

var honest, forked = history(0), history(4)

// A served is a log that answers with one note.
type served struct {
	log           *forger.Log
	note          string
	err, proofErr error
}

func at(log *forger.Log, size uint64) served {
	return served{log: log, note: log.Checkpoint(size).Sign(key)}
}

func (s served) Checkpoint(context.Context) ([]byte, error) { return []byte(s.note), s.err }

func (s served) Prove(_ context.Context, from uint64, to format.Checkpoint, _ bool) ([]format.Hash, error) {
	return Must(s.log.Proof(from, to.Size)).Hashes, s.proofErr
}

// keeping returns a monitor that has kept the honest checkpoint of 5 events.
func keeping(t *testing.T) *Monitor {
	trust := &format.Trust{Ledger: "example", CheckpointKeys: []format.CheckpointKey{{Key: key.Public()}}}
	m := &Monitor{Config: sequence.Config{Trust: trust}, State: filepath.Join(t.TempDir(), "state")}
	Equal(t, look(t, m, at(honest, 5)), "5 true", "the first look")
	return m
}

// look returns the size that is kept, and whether that is new.
func look(t *testing.T, m *Monitor, source Source) string {
	m.Source = source
	kept, advanced, err := m.Step(t.Context())
	OK(t, err)
	Equal(t, string(Must(os.ReadFile(m.State))), kept.Text, "the state file")
	return fmt.Sprint(kept.Size, advanced)
}

func TestOnlyALaterCheckpointIsKept(t *testing.T) {
	m := keeping(t)
	Equal(t, m.Tenant, "acme", "the tenant that is followed")
	Equal(t, look(t, m, at(honest, 5)), "5 false", "the same checkpoint")
	Equal(t, look(t, m, at(honest, 9)), "9 true", "a later one")
	Equal(t, look(t, m, at(honest, 7)), "9 false", "an older one from a cache")
}

func TestEachFailureLeavesTheStateAsItIs(t *testing.T) {
	failingProof := func(size uint64, err error) served {
		s := at(honest, size)
		s.proofErr = err
		return s
	}
	ofOtherTenant := honest.Checkpoint(9)
	ofOtherTenant.Origin = "example/beta"
	for name, c := range map[string]struct {
		source served
		want   error
	}{
		"another history of the same size": {at(forked, 5), ErrFork},
		"a longer one":                     {at(forked, 9), ErrFork},
		"a shorter one":                    {at(forked, 4), ErrFork},
		"a log that went back":             {failingProof(3, errGone), ErrFork},
		"no proof":                         {failingProof(9, errors.New("down")), ErrAway},
		"no answer":                        {served{err: errors.New("down")}, ErrAway},
		"no checkpoint":                    {served{note: "<html>"}, ErrAway},
		"a refused token":                  {served{err: &client.Error{Status: http.StatusUnauthorized}}, ErrDenied},
		"a stranger's key":                 {served{note: honest.Checkpoint(9).Sign(forge.Key("stranger"))}, ErrUntrusted},
		"another tenant":                   {served{note: ofOtherTenant.Sign(key)}, ErrFalse},
	} {
		m := keeping(t)
		m.Source = c.source
		_, _, err := m.Step(t.Context())
		if !errors.Is(err, c.want) {
			t.Errorf("%s gives %v, want %v", name, err, c.want)
		}
		Equal(t, string(Must(os.ReadFile(m.State))), at(honest, 5).note, "the state after "+name)
		if !errors.Is(c.want, ErrFork) {
			Equal(t, look(t, m, at(honest, 9)), "9 true", "an honest answer after "+name)
			continue
		}
		Equal(t, string(Must(os.ReadFile(m.forkFile()))), c.source.note, "the checkpoint that is kept of "+name)
		m.Source = at(honest, 9)
		_, _, err = m.Step(t.Context())
		Refused(t, err, "an earlier run found one")
	}
}

func TestARequiredKeyMustHaveSigned(t *testing.T) {
	m, second := keeping(t), forge.Key("second")
	m.Trust.CheckpointKeys = append(m.Trust.CheckpointKeys, format.CheckpointKey{Key: second.Public(), Required: true})
	m.Source = at(honest, 9)
	_, _, err := m.Step(t.Context())
	Refused(t, err, "lacks the required key "+second.Public().ID())
	Equal(t, look(t, m, served{log: honest, note: honest.Checkpoint(9).Sign(key, second)}), "9 true", "with both keys")
}

func TestADamagedStateIsNotOverwritten(t *testing.T) {
	m := keeping(t)
	OK(t, os.WriteFile(m.State, []byte("damaged"), 0o600))
	_, _, err := m.Step(t.Context())
	Refused(t, err, "holds no checkpoint")
	Equal(t, string(Must(os.ReadFile(m.State))), "damaged", "the state file")
}
