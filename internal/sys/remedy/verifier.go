package remedy

// The remedies for an input of the verifier that cannot be used.
const (
	GetTrustFile        Name = "get-trust-file"
	GetCheckpoint       Name = "get-checkpoint"
	GetDisclosure       Name = "get-disclosure"
	GiveEvidence        Name = "give-evidence"
	GiveEvidenceFile    Name = "give-evidence-file"
	GiveAsDisclosure    Name = "give-as-disclosure"
	GiveAsTrustFile     Name = "give-as-trust-file"
	GiveBothCheckpoints Name = "give-both-checkpoints"
)
