package format

const (
	// WorkspacePrefix starts the action of a file operation, which ends with its Op.
	WorkspacePrefix = "workspace."
	// ActionWorkspaceFailed records that an earlier operation failed.
	ActionWorkspaceFailed = "workspace.failed"
)

// A FileOp is the meta of a workspace's events. Its paths have forward slashes.
type FileOp struct {
	Op        string `json:"op"`   // write, mkdir, move or delete
	Root      string `json:"root"` // absolute
	Path      string `json:"path"` // within Root
	To        string `json:"to,omitzero"`
	Recursive bool   `json:"recursive,omitzero"`
	// Resolved has Path and To where a link to a folder makes them other paths.
	Resolved []string `json:"resolved,omitempty"`
	SHA256   *Hash    `json:"sha256,omitzero"`
	Size     *int     `json:"size,omitzero"`
	User     string   `json:"user,omitzero"`
	Host     string   `json:"host,omitzero"`

	// A failure repeats its operation, and adds that event's seq and a code.
	Of    uint64 `json:"of,omitzero"`
	Error string `json:"error,omitzero"`
}

// Detail says in a few words, for a listing, what the operation worked on.
func (op FileOp) Detail() string {
	detail := op.Path
	if op.To != "" {
		detail += " -> " + op.To
	}
	return detail + " in " + op.Root
}
