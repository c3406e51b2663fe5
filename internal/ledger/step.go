package ledger

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/vault"
)

// A draftStep is a step that lacks only its place in a run.
type draftStep struct {
	format.Step
	salts  []byte
	key    string
	covers []string
	final  bool

	content    map[string][]byte
	vaultEntry []byte // nil if the vault is off
}

// draftSteps does all the work that needs no lock, above all hashing and
// encrypting the content.
func (l *Ledger) draftSteps(steps []Step) (drafts []draftStep, err error) {
	var recipients vault.Recipients
	if slices.ContainsFunc(steps, func(s Step) bool { return len(s.Content)+len(s.Encrypted) > 0 }) {
		if recipients, err = l.keys.Vault(); err != nil {
			return nil, err
		}
	}
	drafts = make([]draftStep, len(steps))
	for i, s := range steps {
		if drafts[i], err = draftOf(s); err == nil && len(recipients) > 0 && len(s.Content) > 0 {
			drafts[i].vaultEntry, err = recipients.Encrypt(s.Content)
		} else if len(recipients) > 0 && len(s.Encrypted) > 0 {
			drafts[i].vaultEntry = s.Encrypted
		}
		if err != nil {
			return nil, numbered("step", i, len(steps), err)
		}
	}
	return drafts, nil
}

func draftOf(s Step) (draftStep, error) {
	if err := checkStep(s); err != nil {
		return draftStep{}, err
	}
	d := draftStep{key: s.Key, covers: s.Covers, final: s.Final, content: s.Content, Step: format.Step{
		Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: s.User, Content: map[string]format.Hash{},
	}}
	var nonce [16]byte
	rand.Read(nonce[:])
	d.Kind, d.Nonce = string(s.Kind), hex.EncodeToString(nonce[:])
	if !s.Time.IsZero() {
		d.Time = format.Timestamp(s.Time)
	}
	if len(s.Attrs) > 0 {
		// Marshalled in place, so that the limit on nesting counts from the step.
		meta, err := format.MarshalMeta(map[string]any{"attrs": s.Attrs})
		if err != nil {
			return draftStep{}, err
		}
		d.Attrs = meta[len(`{"attrs":`) : len(meta)-len(`}`)]
	}
	for _, role := range slices.Sorted(maps.Keys(s.Content)) {
		var salt format.Hash
		rand.Read(salt[:])
		d.Content[role], d.salts = format.Commit(salt, s.Content[role]), append(d.salts, salt[:]...)
	}
	for _, role := range slices.Sorted(maps.Keys(s.Commitments)) {
		c := s.Commitments[role]
		d.Content[role], d.salts = c.Hash, append(d.salts, c.Salt[:]...)
	}
	return d, nil
}

func checkStep(s Step) error {
	switch {
	case len(s.Content) > 0 && len(s.Commitments) > 0:
		return errors.New("a step has content or commitments, not both")
	case len(s.Encrypted) > 0 && (len(s.Commitments) == 0 || !vault.IsEntry(s.Encrypted)):
		return errors.New("encrypted content must be an age file, and comes with its commitments")
	}
	for _, role := range slices.AppendSeq(slices.Collect(maps.Keys(s.Content)), maps.Keys(s.Commitments)) {
		if err := format.CheckRole(role); err != nil {
			return err
		}
	}
	if year := s.Time.UTC().Year(); year < 0 || year > 9999 {
		return errors.New("the step's time is outside the years 0 to 9999")
	}
	return errors.Join(format.CheckStepKind(string(s.Kind)), format.CheckField("name", s.Name), format.CheckField("call_id", s.CallID),
		format.CheckField("status", s.Status), format.CheckField("agent", s.Agent), format.CheckField("user", s.User))
}
