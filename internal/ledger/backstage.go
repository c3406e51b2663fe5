package ledger

import "github.com/deedlog/deedlog/internal/backstage/bridge"

func init() {
	bridge.Authenticate, bridge.Ping = (*Ledger).authenticate, (*Ledger).ping
	bridge.CheckpointIfDue = (*Ledger).checkpointIfDue
	bridge.SealIfIdle, bridge.Secrets, bridge.DiscloseSecrets = (*Run).sealIfIdle, (*Run).secrets, discloseSecrets
	bridge.Successors, bridge.Unscrubbed, bridge.VaultRecipients = (*Ledger).successors, (*Ledger).unscrubbed, (*Ledger).vaultRecipients
}
