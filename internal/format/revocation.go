package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// MarkKeys revokes keys of any role. If any key is revoked, now or from before, it makes the
// file version 2, which also names the retired checkpoint keys. Otherwise it changes nothing.
//
// A writer calls it whenever a key is retired, since a checkpoint key that version 2
// does not mark counts as in use.
func (t *Trust) MarkKeys(retired, revoked []PublicKey) {
	for i, k := range t.EventKeys {
		t.EventKeys[i].Revoked = k.Revoked || slices.Contains(revoked, k.Key)
	}
	for i, k := range t.CheckpointKeys {
		t.CheckpointKeys[i].Revoked = k.Revoked || slices.Contains(revoked, k.Key)
	}
	for i, k := range t.SealKeys {
		t.SealKeys[i].Revoked = k.Revoked || slices.Contains(revoked, k.Key)
	}
	if len(t.revokedKeys()) == 0 {
		return
	}
	t.Format = TrustFormatV2
	for i, k := range t.CheckpointKeys {
		t.CheckpointKeys[i].Retired = k.Retired || slices.Contains(retired, k.Key)
	}
}

// Revokes reports whether the key is revoked, in any role.
func (t *Trust) Revokes(key PublicKey) bool { return slices.Contains(t.revokedKeys(), key) }

// UsesEventKey reports whether the key is pinned for events, and not retired.
func (t *Trust) UsesEventKey(key PublicKey) bool {
	return slices.ContainsFunc(t.EventKeys, func(k EventKey) bool { return k.Key == key && k.LastSeq == nil })
}

// IsLogKey reports whether this is, or once was, the key in a file that signs every checkpoint.
func (k CheckpointKey) IsLogKey() bool { return k.Key.alg == Ed25519 && !k.Required }

// UsesCheckpointKey reports whether the key is pinned for checkpoints, and not retired.
//
// Version 1 does not say which are retired. But a ledger has one Ed25519 key in a file, which
// signs every checkpoint and is never required, so a later such key has replaced the earlier ones.
func (t *Trust) UsesCheckpointKey(key PublicKey) bool {
	for i, k := range t.CheckpointKeys {
		retired := k.Retired
		if t.Format == TrustFormat {
			retired = !k.Required && slices.ContainsFunc(t.CheckpointKeys[i+1:], CheckpointKey.IsLogKey)
		}
		if k.Key == key && !retired {
			return true
		}
	}
	return false
}

func (t *Trust) revokedKeys() (keys []PublicKey) {
	for _, k := range t.EventKeys {
		if k.Revoked {
			keys = append(keys, k.Key)
		}
	}
	for _, k := range t.CheckpointKeys {
		if k.Revoked {
			keys = append(keys, k.Key)
		}
	}
	for _, k := range t.SealKeys {
		if k.Revoked {
			keys = append(keys, k.Key)
		}
	}
	return keys
}

var errNeedsV2 = errors.New(`"revoked" and "retired" need the format ` + TrustFormatV2)

// checkTrustVersion refuses an unknown version, and version 1 with a member of version 2,
// even one that is false or null: the first release refuses those too.
func checkTrustVersion(text []byte) error {
	if err := checkVersion(text, TrustFormat); err != nil {
		return checkVersion(text, TrustFormatV2)
	}
	type entries []map[string]jsontext.Value
	var lists struct {
		Event      entries `json:"event_keys"`
		Checkpoint entries `json:"checkpoint_keys"`
		Seal       entries `json:"seal_keys"`
	}
	if err := DecodeMeta(text, &lists); err != nil {
		return err
	}
	for _, entry := range slices.Concat(lists.Event, lists.Checkpoint, lists.Seal) {
		if entry["revoked"] != nil || entry["retired"] != nil {
			return errNeedsV2
		}
	}
	return nil
}

// checkRevocations refuses the wrong version, and a revoked key that is still in use in any role.
func (t *Trust) checkRevocations() error {
	revoked := t.revokedKeys()
	if len(revoked) > 0 && t.Format != TrustFormatV2 {
		return errNeedsV2
	}
	if len(revoked) == 0 && t.Format == TrustFormatV2 {
		return errors.New("its format is " + TrustFormatV2 + ", and it revokes no key")
	}
	for _, k := range t.EventKeys {
		if k.LastSeq == nil && slices.Contains(revoked, k.Key) {
			return fmt.Errorf(`the event key %s is revoked, and has no "last_seq"`, k.Key.ID())
		}
	}
	for _, k := range t.CheckpointKeys {
		if !k.Retired && slices.Contains(revoked, k.Key) {
			return fmt.Errorf("the checkpoint key %s is revoked, and not retired", k.Key.ID())
		}
		if k.Retired && k.Required {
			return fmt.Errorf("the checkpoint key %s is both retired and required", k.Key.ID())
		}
	}
	return nil
}
