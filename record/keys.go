package record

// KeyInfo describes one of the keys in the trust file.
type KeyInfo struct {
	Role string `json:"role"` // "event", "checkpoint" or "seal"
	// ID is the key's algorithm, a colon, and a short hash of the key.
	ID      string `json:"id"`
	Retired bool   `json:"retired"`
	// Revoked is set if the key was stolen, or may have been.
	Revoked bool `json:"revoked"`
	// Required is set if evidence does not verify without this key's signature.
	Required bool `json:"required"`
	// URI says where a key is that is off the host.
	URI string `json:"uri,omitzero"`
}

// What the vault keeps of a step's content.
const (
	KeepNothing  = "nothing"
	KeepCommands = "commands" // the role "command" alone
	KeepAll      = "all"
)

// VaultInfo describes the vault.
type VaultInfo struct {
	Keep       string   `json:"keep"`       // [KeepNothing], [KeepCommands] or [KeepAll]
	Recipients []string `json:"recipients"` // none if it keeps nothing
	// Steps and Bytes say how much it holds of one tenant.
	Steps uint64 `json:"steps"`
	Bytes uint64 `json:"bytes"`
}
