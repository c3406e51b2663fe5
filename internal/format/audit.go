package format

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// The actions with which the ledger records its own upkeep.
const (
	ActionCheckpoint  = "audit.checkpoint"
	ActionAnchor      = "audit.anchor"
	ActionHeartbeat   = "audit.heartbeat"
	ActionKeyRotation = "audit.key_rotation"
	ActionKeyLoss     = "audit.key_loss"
	ActionErasure     = "audit.erasure"
	// These two target a retired tenant, and are recorded in one that has taken its place.
	ActionSuccession     = "audit.succession"
	ActionRetiredErasure = "audit.retired_erasure"
)

// Upkeep returns the subject of one of the audit actions.
func Upkeep(action string) Subject {
	return Subject{Actor: "deedlog", ActorKind: "system", Action: action}
}

// UpkeepOf returns the subject of an audit action that targets another tenant.
func UpkeepOf(action, tenant string) Subject {
	s := Upkeep(action)
	s.TargetKind, s.TargetID = "tenant", tenant
	return s
}

// KeepsMeta reports whether an action's meta is needed for verification, and so
// is never withheld or erased.
func KeepsMeta(action string) bool {
	return strings.HasPrefix(action, "audit.") || action == ActionRunOpen || action == ActionRunSeal
}

// OnlyAttests reports whether an action merely vouches for earlier events, so
// that a log is complete without it.
func OnlyAttests(action string) bool {
	return action == ActionCheckpoint || action == ActionAnchor || action == ActionHeartbeat
}

// DecodeMeta parses the meta of one of the ledger's own events. It ignores
// unknown members, which the event's hash covers.
func DecodeMeta(meta []byte, v any) error { return Plain(json.Unmarshal(meta, v)) }

// CheckpointMeta is the meta of audit.checkpoint, and part of a [ProvenAnchor].
type CheckpointMeta struct {
	Checkpoint string `json:"checkpoint"`
	Proof      hashes `json:"proof"` // consistency from the checkpoint's size to seq-1
}

// ParseCheckpointMeta parses that meta, and the note in it. It checks no signature.
func ParseCheckpointMeta(text []byte) (meta CheckpointMeta, note *Note, err error) {
	if err := DecodeMeta(text, &meta); err != nil {
		return meta, nil, err
	}
	note, err = ParseNote(meta.Checkpoint)
	return meta, note, err
}

// RotationMeta is the meta of audit.key_rotation.
type RotationMeta struct {
	Key PublicKey `json:"key"`
}

// KeyLossMeta is the meta of audit.key_loss, the first event that a new event key signs in place of a lost one.
type KeyLossMeta struct {
	Key  PublicKey `json:"key"`
	Lost PublicKey `json:"lost"`
}

// A Succession is the meta of audit.succession, the first event of a tenant that takes
// the place of a retired one.
type Succession struct {
	// Size and Root are those of the retired tenant's largest known checkpoint, if any.
	Size uint64 `json:"size"`
	Root Hash   `json:"root,omitzero"`
	// LastSeq is the last seq that it is known to have reached. Unsure says that it may have gone further.
	LastSeq uint64 `json:"last_seq"`
	Unsure  bool   `json:"unsure,omitzero"`
	// KeptSeq and KeptHash name the last of its events that is left, checkpoints after Checkpoint aside.
	KeptSeq  uint64 `json:"kept_seq"`
	KeptHash Hash   `json:"kept_hash,omitzero"`
	Damaged  bool   `json:"damaged,omitzero"`
	// Forked says that it has other events than some that it is known to have had.
	Forked bool `json:"forked,omitzero"`
	// Checkpoint is the largest note, if any, of what is left.
	Checkpoint string `json:"checkpoint,omitzero"`
}

// MaxErasureRanges is how many ranges one audit.erasure may list.
const MaxErasureRanges = 1000

// An Erasure is the meta of audit.erasure.
type Erasure struct {
	Seqs   Ranges `json:"seqs"`
	Reason string `json:"reason"`
}

var reasonCode = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

// CheckReason refuses a reason for an erasure that is free text.
func CheckReason(code string) error {
	if len(code) > 40 || !reasonCode.MatchString(code) {
		return fmt.Errorf("%.60q is not a reason code: use up to 40 of a-z, 0-9 and '-', such as request or dsar-1042", code)
	}
	return nil
}

// ParseErasure parses the meta of audit.erasure.
func ParseErasure(meta []byte) (Erasure, error) {
	var e Erasure
	if err := DecodeMeta(meta, &e); err != nil {
		return Erasure{}, err
	}
	if len(e.Seqs) > MaxErasureRanges {
		return Erasure{}, errors.New("it lists more than 1,000 ranges")
	}
	var last uint64
	for _, r := range e.Seqs {
		from, to := r[0], r[1]
		if from <= last || to < from {
			return Erasure{}, errors.New("its ranges do not ascend")
		}
		last = to
	}
	return e, nil
}
