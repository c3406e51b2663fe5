package ledger

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// A draftStep is a step that lacks only its place in a run.
type draftStep struct {
	format.Step
	salts  []byte
	key    string
	covers []string
	final  bool

	vaultEntry []byte            // nil if the vault keeps nothing of the step
	kept       map[string][]byte // what is in vaultEntry, unless the sender has encrypted it
}

// draftSteps does all the work that needs no lock, above all hashing and
// encrypting the content.
func (t *Tenant) draftSteps(steps []record.Step) (drafts []draftStep, err error) {
	setting, err := t.vaultFor(steps)
	if err != nil {
		return nil, err
	}
	drafts = make([]draftStep, len(steps))
	for i, s := range steps {
		drafts[i], err = t.draft(s, setting)
		if err != nil {
			return nil, errInput("step", i, len(steps), err)
		}
	}
	return drafts, nil
}

func (t *Tenant) draft(s record.Step, setting vault.Setting) (draftStep, error) {
	if err := checkStep(s); err != nil {
		return draftStep{}, err
	}
	var nonce [16]byte
	rand.Read(nonce[:])
	d := draftStep{key: s.Key, covers: s.Covers, final: s.Final}
	d.Step = format.Step{
		Name:   s.Name,
		CallID: s.CallID,
		Status: s.Status,
		Agent:  s.Agent,
		User:   s.User,
	}
	d.Attestation = t.attest(s)
	d.Kind = string(s.Kind)
	d.Nonce = hex.EncodeToString(nonce[:])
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
	d.Content, d.salts = commitTo(s)

	var err error
	d.vaultEntry, d.kept, err = t.vaultEntryOf(s, setting)
	return d, err
}

// commitTo returns a step's commitments, and their salts in the order of the roles.
func commitTo(s record.Step) (hashes map[string]format.Hash, salts []byte) {
	hashes = map[string]format.Hash{}
	for _, role := range slices.Sorted(maps.Keys(s.Content)) {
		var salt format.Hash
		rand.Read(salt[:])
		hashes[role] = format.Commit(salt, s.Content[role])
		salts = append(salts, salt[:]...)
	}
	for _, role := range slices.Sorted(maps.Keys(s.Commitments)) {
		given := s.Commitments[role]
		hashes[role] = given.Hash
		salts = append(salts, given.Salt[:]...)
	}
	return hashes, salts
}

func checkStep(s record.Step) error {
	if len(s.Content) > 0 && len(s.Commitments) > 0 {
		return errors.New("a step has content or commitments, not both")
	}
	if len(s.Encrypted) > 0 && (len(s.Commitments) == 0 || !vault.IsEntry(s.Encrypted)) {
		return errors.New("encrypted content must be an age file, and comes with its commitments")
	}
	for role := range s.Content {
		if err := format.CheckRole(role); err != nil {
			return err
		}
	}
	for role := range s.Commitments {
		if err := format.CheckRole(role); err != nil {
			return err
		}
	}
	if year := s.Time.UTC().Year(); year < 0 || year > 9999 {
		return errors.New("the step's time is outside the years 0 to 9999")
	}
	return errors.Join(
		format.CheckStepKind(string(s.Kind)),
		format.CheckField("name", s.Name),
		format.CheckField("call_id", s.CallID),
		format.CheckField("status", s.Status),
		format.CheckField("agent", s.Agent),
		format.CheckField("user", s.User),
	)
}
