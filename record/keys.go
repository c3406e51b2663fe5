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

// VaultInfo describes the vault.
type VaultInfo struct {
	Recipients []string `json:"recipients"` // none if it is off
	// Steps and Bytes say how much it holds of one tenant.
	Steps uint64 `json:"steps"`
	Bytes uint64 `json:"bytes"`
}
