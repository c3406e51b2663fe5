package api

import (
	"strings"

	"github.com/deedlog/deedlog/internal/vault/reading"
)

// HeaderKeeps has the value "commands" if a client can encrypt a step's command alone.
// Any other client would encrypt every role, and so is never asked to.
const HeaderKeeps = "Deedlog-Keeps"

// commandsOnly marks a recipient in [Steps.Vault] to which only commands are encrypted. A member of its
// own would not do: a server that knows no levels would refuse a spooled request with one for good.
const commandsOnly = "command:"

// CommandVault returns [Steps.Vault] for the recipients of a vault that keeps only commands.
func CommandVault(recipients []string) []string {
	list := []string{}
	for _, recipient := range recipients {
		list = append(list, commandsOnly+recipient)
	}
	return list
}

// ParseVault returns the recipients in [Steps.Vault], and whether only commands are encrypted to them.
func ParseVault(list []string) (recipients []string, onlyCommands bool) {
	onlyCommands = len(list) > 0
	for _, item := range list {
		recipient, marked := strings.CutPrefix(item, commandsOnly)
		recipients = append(recipients, recipient)
		onlyCommands = onlyCommands && marked
	}
	return recipients, onlyCommands
}

// MaxVaultSeqs is how many steps one [VaultRead] may ask for.
const MaxVaultSeqs = 100_000

// A VaultRead is a request for the vault's entries of some steps.
type VaultRead struct {
	Kind string   `json:"kind"`
	Seqs []uint64 `json:"seqs"`
}

// A VaultPage has those among the first Done of the steps that have an entry.
type VaultPage struct {
	Signers reading.Signers `json:"signers"`
	Steps   []*reading.Step `json:"steps"`
	Done    int             `json:"done"`
	// Unrecorded says why the ledger has no event for this request.
	Unrecorded string `json:"unrecorded,omitzero"`
}
