package client

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// maxVaulted is the content of one step that fits a request, encrypted and in base64.
const maxVaulted = 44 << 20

// A wrapper puts steps into the body of a request.
type wrapper func(api.Steps) any

// sendSteps takes the vault to be as it last was, or off, and starts again if the server
// says otherwise. With an error it returns the call that may have been recorded.
func (c *Client) sendSteps(ctx context.Context, path string, steps []record.Step, wrap wrapper) (out api.Recorded, k call, err error) {
	for tries := 1; ; tries++ {
		k, err = c.stepsCall(path, steps, wrap)
		if err != nil {
			return out, k, err
		}
		out, err = c.sendOrShrink(ctx, k)
		// Servers differ for a moment while a change of the vault reaches them all.
		refused, ok := errors.AsType[*Error](err)
		vaultChanged := ok && refused.Code == api.CodeVaultChanged
		if !vaultChanged || tries == 5 {
			return out, k, err
		}
		if _, err := c.Info(ctx); err != nil {
			return out, k, err
		}
	}
}

const unvaulted, tooLarge = "unvaulted", `"too-large"`

func isTooLarge(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusRequestEntityTooLarge
}

// sendOrShrink sends an observation that a proxy finds too large again without its
// encrypted content. Unlike other calls, nobody can repeat it later.
func (c *Client) sendOrShrink(ctx context.Context, k call) (api.Recorded, error) {
	out, err := send[api.Recorded](ctx, c, k)
	var o api.Observation
	if k.path != observations || !isTooLarge(err) || json.Unmarshal(k.body, &o) != nil {
		return out, err
	}
	for i := range o.Steps.Steps {
		s := &o.Steps.Steps[i]
		if len(s.Encrypted) == 0 {
			continue
		}
		attrs := map[string]jsontext.Value{unvaulted: jsontext.Value(tooLarge)}
		maps.Copy(attrs, s.Attrs)
		s.Attrs = attrs
		s.Encrypted = nil
	}
	k.body, err = json.Marshal(o, json.Deterministic(true))
	if err != nil {
		return out, err
	}
	return send[api.Recorded](ctx, c, k)
}

func (c *Client) stepsCall(path string, steps []record.Step, wrap wrapper) (k call, err error) {
	var in api.Steps
	var setting vault.Setting
	in.Vault, setting, err = c.vaultFor(steps)
	if err != nil {
		return k, err
	}
	for i, s := range steps {
		step, err := commit(s, setting)
		if err != nil {
			return k, fmt.Errorf("step %d: %w", i+1, err)
		}
		in.Steps = append(in.Steps, step)
	}
	k, err = newPost(path, wrap(in))
	k.keepsCommands = in.Vault != nil
	return k, err
}

// commit returns a step with commitments in place of its content.
func commit(s record.Step, setting vault.Setting) (step api.Step, err error) {
	step = api.Step{
		Kind: string(s.Kind), Time: s.Time.UTC(), Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: s.User,
		Attrs: map[string]jsontext.Value{}, Commitments: map[string]api.Commitment{},
		Encrypted: s.Encrypted, Final: s.Final, Key: keyText(s.Key), CommandDigest: s.CommandDigest,
	}
	for _, digest := range s.CdDigests {
		step.CdDigests = append(step.CdDigests, digest)
	}
	for _, key := range s.Covers {
		step.Covers = append(step.Covers, keyText(key))
	}
	attrs, err := format.MarshalInput(s.Attrs)
	if err != nil {
		return step, err
	}
	if err := json.Unmarshal(attrs, &step.Attrs); err != nil {
		return step, err
	}
	if len(s.Content) > 0 && len(s.Commitments) > 0 {
		return step, errors.New("a step has content or commitments, not both")
	}
	for role, c := range s.Commitments {
		step.Commitments[role] = api.Commitment{Hash: c.Hash, Salt: c.Salt}
	}
	for role, content := range s.Content {
		var salt format.Hash
		rand.Read(salt[:])
		step.Commitments[role] = api.Commitment{Hash: format.Commit(salt, content), Salt: salt}
	}
	if setting.OnlyCommands {
		step.Encrypted = nil // what the caller has encrypted may hold more
	}
	kept := setting.Kept(s.Content)
	if len(kept) == 0 {
		return step, nil
	}
	size := 0
	for _, content := range kept {
		size += len(content)
	}
	if size > maxVaulted {
		// The record matters more than the copy of its content.
		step.Attrs[unvaulted] = jsontext.Value(tooLarge)
		return step, nil
	}
	step.Encrypted, err = setting.Recipients.Encrypt(kept)
	return step, err
}

// keyText spells a key, which may be any bytes, as text.
func keyText(key string) string {
	if utf8.ValidString(key) {
		return key
	}
	return "\x00" + hex.EncodeToString([]byte(key))
}
