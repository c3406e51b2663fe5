package format

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deedlog/deedlog/internal/merkle"
)

// An Event is one ledger entry.
type Event struct {
	Tenant     string
	Seq        uint64
	OccurredAt string // see [Timestamp]
	Subject
	PayloadHash Hash
	PrevHash    Hash
	Hash        Hash
	Sig         []byte

	Meta      []byte // canonical JSON; nil if withheld or erased
	MetaBlind Hash
	// KeptDigest stands in for Meta and MetaBlind where Meta is nil.
	KeptDigest Hash
	ErasedBy   uint64 // the seq of the audit.erasure that took Meta, or 0
}

// A Subject says who did what to which thing. It is permanent and in clear.
type Subject struct {
	Actor      string
	ActorKind  string
	Action     string
	TargetKind string
	TargetID   string
}

// MetaDigest returns the blinded commitment to the event's meta.
func (e *Event) MetaDigest() Hash {
	if e.Meta == nil {
		return e.KeptDigest
	}
	b := appendSized(make([]byte, 0, 80+len(e.Meta)), "olivares.audit.meta-commitment.v1")
	b = appendSized(b, e.MetaBlind[:])
	return sha256.Sum256(append(b, e.Meta...))
}

// Withheld returns the event without its meta.
func (e *Event) Withheld() Event {
	bare := *e
	bare.KeptDigest = e.MetaDigest()
	bare.Meta = nil
	bare.MetaBlind = Hash{}
	return bare
}

// ComputeHash returns what the event's Hash must be.
func (e *Event) ComputeHash() Hash {
	b := appendSized(make([]byte, 0, 512), "olivares.audit.v1")
	b = appendSized(b, e.Tenant)
	b = binary.BigEndian.AppendUint64(b, e.Seq)
	for _, field := range []string{e.OccurredAt, e.Actor, e.ActorKind, e.Action, e.TargetKind, e.TargetID} {
		b = appendSized(b, field)
	}
	for _, h := range []Hash{e.MetaDigest(), e.PayloadHash, e.PrevHash} {
		b = append(b, h[:]...)
	}
	return sha256.Sum256(b)
}

// Signed returns the bytes that the event key signs.
func (e *Event) Signed() []byte {
	b := appendSized(make([]byte, 0, 144), "olivares.audit.event.v1")
	b = appendSized(b, e.Tenant)
	b = binary.BigEndian.AppendUint64(b, e.Seq)
	return appendSized(b, e.Hash[:])
}

// LogLeaf returns the log tree's leaf for the event with this hash.
func LogLeaf(event Hash) Hash { return merkle.SHA256.Leaf(event[:]) }

const timeLayout = "2006-01-02T15:04:05.000000000Z"

// Timestamp writes t in UTC at a fixed width, so that timestamps sort as text.
func Timestamp(t time.Time) string { return t.UTC().Format(timeLayout) }

// ParseTimestamp accepts only what [Timestamp] writes.
func ParseTimestamp(s string) (time.Time, error) {
	// This layout has a quick parser. At this length, and with these two bytes, it leaves no other spelling.
	t, err := time.Parse(time.RFC3339, s)
	if err != nil || len(s) != len(timeLayout) || s[19] != '.' || s[29] != 'Z' {
		return time.Time{}, fmt.Errorf("%.40q is not a time like 2026-06-02T10:00:00.000000000Z", s)
	}
	return t, nil
}

// namePattern leaves the length to its user, for a counted repeat is slow to compile and every hook would pay.
var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// CheckName refuses a bad name for a tenant or a ledger. what says which.
func CheckName(what, name string) error {
	if len(name) > 63 || !namePattern.MatchString(name) {
		return fmt.Errorf("%.80q is not a valid %s name: "+
			"use 1 to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit", name, what)
	}
	return nil
}

// Origin names a tenant's log in checkpoints, seals and manifests.
func Origin(ledger, tenant string) string { return ledger + "/" + tenant }

// TenantOf returns the tenant of an origin.
func TenantOf(origin string) string {
	_, tenant, _ := strings.Cut(origin, "/")
	return tenant
}

// CheckField refuses text that cannot be a clear field.
func CheckField(name, value string) error {
	switch {
	case len(value) > MaxField:
		return fmt.Errorf("%s is %d bytes, over the limit of 1 KiB for a clear field", name, len(value))
	case !utf8.ValidString(value):
		return fmt.Errorf("%s is not valid UTF-8", name)
	case strings.ContainsRune(value, 0):
		return fmt.Errorf("%s contains a NUL character", name)
	}
	return nil
}

func checkActorKind(kind string) error {
	if kind != "agent" && kind != "user" && kind != "system" {
		return fmt.Errorf(`actor_kind is %.40q; it must be "agent", "user" or "system"`, kind)
	}
	return nil
}

// Check refuses a subject that cannot be recorded.
func (s Subject) Check() error {
	if s.Actor == "" {
		return errors.New("actor is missing")
	}
	if s.Action == "" {
		return errors.New("action is missing")
	}
	return errors.Join(
		CheckField("actor", s.Actor),
		checkActorKind(s.ActorKind),
		CheckField("action", s.Action),
		CheckField("target_kind", s.TargetKind),
		CheckField("target_id", s.TargetID),
	)
}

// CheckCaller is like Check, and also refuses the ledger's own actions.
func (s Subject) CheckCaller() error {
	for _, prefix := range []string{"audit.", "run.", "session.", "workspace.", "deedlog."} {
		if strings.HasPrefix(s.Action, prefix) {
			return fmt.Errorf("the action %.80q is reserved: "+
				"those that start with %q are the ledger's own, so choose another name", s.Action, prefix)
		}
	}
	return s.Check()
}
