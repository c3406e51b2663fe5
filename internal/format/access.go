package format

// ActionAccess says that someone exported or changed something. It has no target.
const ActionAccess = "deedlog.access"

// The kinds of access.
const (
	AccessCSV     = "csv"
	AccessCapsule = "capsule"
	AccessProof   = "proof"
)

// AccessSignIn is the kind of a sign-in to the console, and of a CI job's.
const AccessSignIn = "sign-in"

// An Access is the meta of [ActionAccess]. It has no text that was searched for.
type Access struct {
	Kind string `json:"kind"`
	// Account and Host are set on the ledger's own host, and Owner for someone whom a server knows.
	Account string `json:"account,omitzero"`
	Host    string `json:"host,omitzero"`
	Owner   string `json:"owner,omitzero"`
	// Of says what it was of, as {"run": "12"}. A person's name is a whole value, so that their erasure finds it.
	Of map[string]string `json:"of,omitempty"`
}
