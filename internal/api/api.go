// Package api holds what the server and its client agree on: the bodies, headers and
// limits that openapi.yaml describes.
package api

import (
	_ "embed"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// OpenAPI is the description of the API.
//
//go:embed openapi.yaml
var OpenAPI []byte

// The limits on a request.
const (
	MaxBody  = 64 << 20 // bytes, after decompression
	MaxBatch = 10_000   // events or steps
	MaxPage  = 1000     // items of a listing
	// MaxTimelinePage is larger, since each page builds the whole timeline.
	MaxTimelinePage = 50_000
)

// The headers.
const (
	HeaderKey     = "Idempotency-Key"
	HeaderLate    = "Deedlog-Late"
	HeaderToken   = "Deedlog-Token"
	HeaderTenant  = "Deedlog-Tenant"
	HeaderWarning = "Deedlog-Warning"
	HeaderRequest = "Deedlog-Request"
	// A caller of the gateway may say with these where it runs, in which session and as what.
	HeaderSession = "Deedlog-Session"
	HeaderHost    = "Deedlog-Host"
	HeaderClient  = "Deedlog-Client"
	// HeaderHooks, with the value "installed", says that hooks should see the caller's tool calls too.
	HeaderHooks = "Deedlog-Hooks"
	// TrailerExport describes an archive, which is known only once it is written.
	TrailerExport = "Deedlog-Export"
)

// The codes of errors that a client may act on. openapi.yaml lists all.
const (
	CodeInvalid      = "invalid"
	CodeForbidden    = "forbidden"
	CodeNotFound     = "not-found"
	CodeConflict     = "conflict"
	CodeBadToken     = "bad-token"
	CodeSealed       = "run-sealed"
	CodeIllegal      = "illegal-transition"
	CodeVaultChanged = "vault-changed"
)

// An Error is the body of a refusal.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Remedies are for deedlog's own commands, which turn them into hints.
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
	// Lapsed describes a token that is refused only because it has lapsed, so that its steps can wait for its owner's next.
	Lapsed *Self `json:"lapsed,omitzero"`
}

// Self describes the token that asks, and its ledger.
type Self struct {
	Ledger string           `json:"ledger"`
	Token  record.TokenInfo `json:"token"`
	// Vault has the recipients of a vault that keeps all content, and CommandVault those of one that keeps only commands.
	Vault        []string `json:"vault"`
	CommandVault []string `json:"command_vault,omitempty"`
	// Replaces lists the retired tenants for which the token's tenant now records.
	Replaces []string `json:"replaces,omitempty"`
	// Gateways are the model APIs that the server relays.
	Gateways []record.Gateway `json:"gateways,omitempty"`
}

// An Event is a [record.Event], as `deedlog append` also reads it.
type Event struct {
	Actor       string         `json:"actor"`
	ActorKind   string         `json:"actor_kind"`
	Action      string         `json:"action"`
	TargetKind  string         `json:"target_kind,omitzero"`
	TargetID    string         `json:"target_id,omitzero"`
	Meta        jsontext.Value `json:"meta,omitzero"`
	PayloadHash format.Hash    `json:"payload_hash,omitzero"`
}

// Native returns the event as the ledger takes it.
func (e Event) Native() record.Event {
	return record.Event{
		Actor: e.Actor, ActorKind: e.ActorKind, Action: e.Action, TargetKind: e.TargetKind, TargetID: e.TargetID,
		Meta: e.Meta, PayloadHash: e.PayloadHash,
	}
}

// Events is a request to append.
type Events struct {
	Events []Event `json:"events"`
}

// A Receipt is a [record.Receipt].
type Receipt struct {
	Seq  uint64      `json:"seq"`
	Hash format.Hash `json:"hash"`
}

// Recorded is the reply to a write.
type Recorded struct {
	Run      uint64    `json:"run,omitzero"`
	Receipts []Receipt `json:"receipts"`
}

// RunOptions are [record.RunOptions].
type RunOptions struct {
	Session   string `json:"session,omitzero"`
	Source    string `json:"source,omitzero"`
	Actor     string `json:"actor,omitzero"`
	ActorKind string `json:"actor_kind,omitzero"`
	Suite     string `json:"suite,omitzero"`
}

// A Step is a [record.Step].
type Step struct {
	Kind        string                    `json:"kind"`
	Time        time.Time                 `json:"time,omitzero"`
	Name        string                    `json:"name,omitzero"`
	CallID      string                    `json:"call_id,omitzero"`
	Status      string                    `json:"status,omitzero"`
	Agent       string                    `json:"agent,omitzero"`
	User        string                    `json:"user,omitzero"`
	Attrs       map[string]jsontext.Value `json:"attrs,omitempty"`
	Content     map[string]string         `json:"content,omitempty"`
	Commitments map[string]Commitment     `json:"commitments,omitempty"`
	Encrypted   []byte                    `json:"encrypted,omitempty"`
	Final       bool                      `json:"final,omitzero"`
	Key         string                    `json:"key,omitzero"`
	Covers      []string                  `json:"covers,omitempty"`

	CommandDigest format.Hash   `json:"command_digest,omitzero"`
	CdDigests     []format.Hash `json:"cd_digests,omitempty"`
}

// A Commitment is a [record.Commitment].
type Commitment struct {
	Hash format.Hash `json:"hash"`
	Salt format.Hash `json:"salt"`
}

// Steps is a request to add to a run.
type Steps struct {
	Steps []Step `json:"steps"`
	// Vault, unless nil, lists the recipients that the client took to be the vault's. See [CommandVault].
	Vault []string `json:"vault,omitzero"`
}

// Record is a request to add to a session.
type Record struct {
	RunOptions
	Steps
}

// An Observation is a [Record] with what it says of the session's life cycle.
type Observation struct {
	Record
	Start  string `json:"start,omitzero"`
	End    string `json:"end,omitzero"`
	Failed bool   `json:"failed,omitzero"`
}

// Seal is a request to seal a run.
type Seal struct {
	End string `json:"end,omitzero"`
}

// A Change is a [record.Change].
type Change struct {
	Session   string              `json:"session"`
	Event     record.SessionEvent `json:"event"`
	Detail    string              `json:"detail,omitzero"`
	Actor     string              `json:"actor,omitzero"`
	ActorKind string              `json:"actor_kind,omitzero"`
}

// A Page is part of a listing. It may be empty and still have a next one.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero"`
}

// A SessionID is the whole id that the start of one stands for.
type SessionID struct {
	Session string `json:"session"`
}

// NewReview is a request to mark a finding as reviewed.
type NewReview struct {
	Finding string `json:"finding"`
	Note    string `json:"note"`
}

// ErrNamedReviewer says why a [NewReview] has no reviewer.
var ErrNamedReviewer = errors.New("through a server the reviewer is the token's owner, and cannot be named")

// Inclusion is a request to prove an event.
type Inclusion struct {
	Seq          uint64 `json:"seq"`
	WithholdMeta bool   `json:"withhold_meta,omitzero"`
	Checkpoint   string `json:"checkpoint,omitzero"`
}

// Checkpoint is a request for a checkpoint.
type Checkpoint struct {
	Witnessed bool `json:"witnessed,omitzero"`
}

// Consistency is a request to join two sizes of the log.
type Consistency struct {
	From        uint64   `json:"from"`
	To          uint64   `json:"to"`
	Checkpoints []string `json:"checkpoints,omitempty"`
}

// A Choice narrows what evidence shows. It is left out to show all, so one that is there
// and empty is a caller's mistake, which must not reveal everything.
type Choice string

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Choice) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*string)(c)) != nil || *c == "" {
		return errors.New("want a string that is not empty; leave it out to choose all")
	}
	return nil
}

// Capsule is a request to prove a run.
type Capsule struct {
	Only       Choice `json:"only,omitzero"`
	Checkpoint string `json:"checkpoint,omitzero"`
}

// Export is a request for an archive.
type Export struct {
	FromSeq       uint64   `json:"from_seq,omitzero"`
	ToSeq         uint64   `json:"to_seq,omitzero"`
	Period        Choice   `json:"period,omitzero"`
	WithholdMeta  bool     `json:"withhold_meta,omitzero"`
	SegmentEvents uint64   `json:"segment_events,omitzero"`
	Checkpoints   []string `json:"checkpoints,omitempty"`
	ForReading    bool     `json:"for_reading,omitzero"`
}

// A Token is the reply to [record.TokenOptions]. A repeated request gets it without its text.
type Token struct {
	record.TokenInfo
	Text string `json:"token,omitzero"`
}
