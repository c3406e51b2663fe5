package format

// ActionVaultRead says that someone opened entries of the vault.
const ActionVaultRead = "deedlog.vault_read"

// The kinds of reading.
const (
	ReadSearch     = "search"
	ReadCalls      = "calls"
	ReadTimeline   = "timeline"
	ReadDisclosure = "disclosure"
)

// VaultReadMeta is the meta of [ActionVaultRead]. It has no text that was searched for, and does not say what matched.
type VaultReadMeta struct {
	Kind string `json:"kind"`
	// Account and Host are set on the ledger's own host, and Owner for a token.
	Account string `json:"account,omitzero"`
	Host    string `json:"host,omitzero"`
	Owner   string `json:"owner,omitzero"`
	// Seqs has every step whose entry the reading could open. Unless it has just Steps seqs, it has others too.
	Seqs Ranges `json:"seqs"`
	// Steps is 0 if the reading was too long to count them before it began.
	Steps uint64 `json:"steps,omitzero"`
}

// Detail returns a text such as "search by ana on pc, of seqs 4-9".
func (m VaultReadMeta) Detail() string {
	reader := Author{Account: m.Account, Host: m.Host, Owner: m.Owner}.Name()
	if m.Steps != m.Seqs.Count() {
		return m.Kind + " by " + reader + ", among " + m.Seqs.Named("seq")
	}
	return m.Kind + " by " + reader + ", of " + m.Seqs.Named("seq")
}
