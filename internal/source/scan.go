package source

import "time"

// A Scan is the attr "scan" of a hook's step: how a Git work tree has changed since the session's
// hooks last looked at it. The account works out which calls were running in that time.
type Scan struct {
	// Skipped says why there was no scan. Nothing else but Tree is then set.
	Skipped string `json:"skipped,omitzero"`
	// Tree is the root of the work tree.
	Tree string `json:"tree,omitzero"`
	// Since is the At of the session's scan of this tree before. Its first has none, and lists no files.
	Since time.Time `json:"since,omitzero"`
	At    time.Time `json:"at,omitzero"`

	// These paths start at Tree, and have forward slashes.
	Created  []string `json:"created,omitempty"`
	Modified []string `json:"modified,omitempty"`
	Deleted  []string `json:"deleted,omitempty"`
	// More counts the files that changed and are not listed.
	More int `json:"more,omitzero"`
	// Shared is set if a call of another session was at work in the tree in that time.
	Shared bool `json:"shared,omitzero"`
}

// The reasons for which a scan is skipped.
const (
	NoRepository = "no-repository"
	TooManyFiles = "too-many-files"
	TooSlow      = "too-slow"
	ScanFailed   = "failed"
)
