package format

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The actions that open and seal a run. Its steps are "run.<kind>".
const (
	ActionRunOpen = "run.open"
	ActionRunSeal = "run.seal"
	RunPrefix     = "run."
)

var stepKinds = []string{"prompt", "llm_call", "tool_call", "tool_result", "retrieval", "subagent", "approval", "guardrail", "other"}

// CheckStepKind refuses a kind that this version does not record.
func CheckStepKind(kind string) error {
	if !slices.Contains(stepKinds, kind) {
		return fmt.Errorf("%.40q is not a kind of step: use one of %s", kind, strings.Join(stepKinds, ", "))
	}
	return nil
}

// CheckRole refuses a role of content that this version does not record.
func CheckRole(role string) error {
	if !slices.Contains([]string{"input", "output", "command", "source"}, role) {
		return fmt.Errorf(`%.40q is not a role of content: use "input", "output", "command" or "source"`, role)
	}
	return nil
}

// RunSubject returns the subject of one of a run's events.
func RunSubject(actor, actorKind, action string, run uint64) Subject {
	return Subject{Actor: actor, ActorKind: actorKind, Action: action, TargetKind: "run", TargetID: strconv.FormatUint(run, 10)}
}

// InRun reports whether the subject's action is one of a run's.
func (s Subject) InRun() bool { return strings.HasPrefix(s.Action, RunPrefix) }

// IsStep reports whether the subject is that of a run's step.
func (s Subject) IsStep() bool {
	return s.InRun() && s.Action != ActionRunOpen && s.Action != ActionRunSeal
}

// Run returns the id of the run that the subject targets, or 0.
func (s Subject) Run() uint64 {
	id, err := strconv.ParseUint(s.TargetID, 10, 64)
	if err != nil || s.TargetKind != "run" || strconv.FormatUint(id, 10) != s.TargetID {
		return 0
	}
	return id
}

// RunMeta is the meta of run.open. The seal repeats it.
type RunMeta struct {
	Suite    string `json:"suite"`
	Session  string `json:"session"`
	Source   string `json:"source"`
	Previous uint64 `json:"previous,omitzero"`
}

// A Step is one thing that an agent did. Its canonical JSON is an event's meta
// and a leaf of its run's tree.
type Step struct {
	StepLink
	Sender
	Attestation
	Time    string          `json:"time,omitzero"`
	Name    string          `json:"name,omitzero"`
	CallID  string          `json:"call_id,omitzero"`
	Status  string          `json:"status,omitzero"`
	Agent   string          `json:"agent,omitzero"`
	User    string          `json:"user,omitzero"`
	Attrs   jsontext.Value  `json:"attrs,omitempty"`
	Content map[string]Hash `json:"content,omitempty"`
}

// A Sender is whose token sent a step. Only the server writes it, and a step that was
// recorded on the ledger's own host has none.
type Sender struct {
	Owner string `json:"owner,omitzero"`
	// Relay says that the token passes on what others did, as a collector's does.
	Relay bool `json:"relay,omitzero"`
}

// An Attestation is what the server itself says of a step. No caller can write it.
type Attestation struct {
	// Gateway is set for a step that the server's gateway has seen, and names the provider's entry there.
	Gateway string `json:"gateway,omitzero"`
	// CommandMAC is equal for two steps of one owner that name the same command of one call.
	CommandMAC string `json:"command_mac,omitzero"`
	// Two such steps share one of their CdMACs if they differ only by a cd into the hook's folder.
	CdMACs []string `json:"cd_macs,omitempty"`
	// CI says that the token is that of a job, whose host does not last.
	CI bool `json:"ci,omitzero"`
}

// A StepLink is the part of a step that fixes its place in a run.
type StepLink struct {
	Run   uint64 `json:"run"`
	Index uint64 `json:"index"`
	Kind  string `json:"kind"`
	Prev  Hash   `json:"prev"`
	Nonce string `json:"nonce"`
}

// ParseStepLink reads the members that every step has, and no others.
func ParseStepLink(meta []byte) (StepLink, error) {
	if link, ok := parseStepLinkFast(meta); ok {
		return link, nil
	}
	return parseStepLink(meta)
}

func parseStepLink(meta []byte) (StepLink, error) {
	var s struct {
		Run   *uint64 `json:"run"`
		Index *uint64 `json:"index"`
		Kind  *string `json:"kind"`
		Prev  *Hash   `json:"prev"`
		Nonce *string `json:"nonce"`
	}
	err := DecodeMeta(meta, &s)
	link := StepLink{
		Run:   required(s.Run, "run", &err),
		Index: required(s.Index, "index", &err),
		Kind:  required(s.Kind, "kind", &err),
		Prev:  required(s.Prev, "prev", &err),
		Nonce: required(s.Nonce, "nonce", &err),
	}
	if err != nil {
		return link, err
	}
	if link.Index > MaxSeq {
		return link, errors.New("index is out of range")
	}
	return link, nil
}

// Commit returns the salted commitment that stands in for content.
func Commit(salt Hash, content []byte) (commitment Hash) {
	h := sha256.New()
	h.Write(preimage("deedlog.content.v1", salt[:]))
	h.Write(content)
	h.Sum(commitment[:0])
	return commitment
}

// CommandDigest returns what a step's command_mac is made of. It has no salt, and is never stored.
func CommandDigest(scope, command string) Hash {
	return sha256.Sum256(append(preimage("deedlog.command.v1", scope), command...))
}

// SharedAttrs are the attrs that mean the same in every source.
type SharedAttrs struct {
	Paths []string
	// Programs are those that the step's shape names, or else its Program.
	Programs           []string
	Cwd, Host, Program string
	ExitCode           *int
}

// Shared returns the step's shared attrs.
func (s Step) Shared() SharedAttrs { return SharedOf(s.AllAttrs()) }

// SharedOf picks the shared ones from what [Step.AllAttrs] returned.
func SharedOf(all map[string]jsontext.Value) SharedAttrs {
	return SharedAttrs{
		Paths:    Attr[[]string](all, "paths"),
		Programs: programsOf(all),
		Cwd:      Attr[string](all, "cwd"),
		Host:     Attr[string](all, "host"),
		Program:  Attr[string](all, "program"),
		ExitCode: Attr[*int](all, "exit_code"),
	}
}

func programsOf(all map[string]jsontext.Value) (programs []string) {
	shape := Attr[struct {
		Commands []struct {
			Program string `json:"program"`
		} `json:"commands"`
	}](all, "shape")
	for _, c := range shape.Commands {
		if c.Program != "" && !slices.Contains(programs, c.Program) {
			programs = append(programs, c.Program)
		}
	}
	if first := Attr[string](all, "program"); programs == nil && first != "" {
		return []string{first}
	}
	return programs
}

// AllAttrs returns the step's attrs by name.
func (s Step) AllAttrs() (all map[string]jsontext.Value) {
	_ = DecodeMeta(s.Attrs, &all) // a step need not have any
	return all
}

// Attr returns one attr. Attrs are free in form, so one of another type counts as absent.
func Attr[T any](all map[string]jsontext.Value, name string) T {
	var value, absent T
	text, ok := all[name]
	if !ok {
		return absent
	}
	if err := DecodeMeta(text, &value); err != nil {
		return absent
	}
	return value
}

// Detail says in a few words, for a listing, what the step worked on.
func (s Step) Detail() string { return WithAgent(s.Shared().Detail(), s.Agent) }

// Detail is the programs, and then the paths.
func (a SharedAttrs) Detail() string {
	programs, paths := strings.Join(a.Programs, ", "), strings.Join(a.Paths, ", ")
	if programs == "" || paths == "" {
		return cmp.Or(programs, paths)
	}
	return programs + ": " + paths
}

// WithAgent adds the subagent, if there is one, to a detail in a listing.
func WithAgent(detail, agent string) string {
	if agent == "" {
		return detail
	}
	return strings.TrimSpace(detail + " [agent " + agent + "]")
}
