package format

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// These events have no target. They name someone in their meta alone, where an erasure reaches the name.
const (
	// ActionAccess says that someone exported something, or signed in.
	ActionAccess = "deedlog.access"
	// ActionAuthor says who made the change that the next event records. One commit has both. Being an event
	// of its own, it can be erased without the record of the change, and the other way round.
	ActionAuthor = "deedlog.author"
)

// The kinds of access.
const (
	AccessArchive = "archive"
	AccessCSV     = "csv"
	AccessCapsule = "capsule"
	AccessPackage = "package"
	AccessProof   = "proof"
)

// AccessSignIn is the kind of a sign-in to the console, and of a CI job's.
const AccessSignIn = "sign-in"

// An Author is the meta of [ActionAuthor].
type Author struct {
	// Account and Host are set on the ledger's own host, and Owner for someone whom a server knows.
	Account string `json:"account,omitzero"`
	Host    string `json:"host,omitzero"`
	Owner   string `json:"owner,omitzero"`
}

// Name returns a text such as "ana@example.com" or "ana on pc".
func (a Author) Name() string {
	return cmp.Or(a.Owner, strings.TrimSuffix(a.Account+" on "+a.Host, " on "))
}

// An Access is the meta of [ActionAccess]. It has no text that was searched for.
type Access struct {
	Kind   string `json:"kind"`
	Author `json:",inline"`
	// Of says what it was of, as {"run": "12"}. A person's name is a whole value, so that their erasure finds it.
	Of map[string]string `json:"of,omitempty"`
}

// Selection returns a text such as "person ana, program git", or "" if all was exported.
func (a Access) Selection() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(a.Of)) {
		parts = append(parts, name+" "+a.Of[name])
	}
	return strings.Join(parts, ", ")
}

// Detail returns a text such as "capsule by ana on pc, of run 12".
func (a Access) Detail() string {
	if len(a.Of) == 0 {
		return a.Kind + " by " + a.Name()
	}
	return a.Kind + " by " + a.Name() + ", of " + a.Selection()
}
