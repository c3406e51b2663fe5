package remedy

// The remedies for something that does not exist.
const (
	ListRuns           Name = "list-runs"
	ListSteps          Name = "list-steps"
	ListSessions       Name = "list-sessions"
	ListTokens         Name = "list-tokens"
	ListHolds          Name = "list-holds"
	ListKeys           Name = "list-keys"
	ListPins           Name = "list-pins"
	RecordEvents       Name = "record-events"
	RecordOrNameTenant Name = "record-or-name-tenant"
)

// The remedies for a ledger that cannot be opened.
const (
	GiveDatabase        Name = "give-database"
	OmitDatabase        Name = "omit-database"
	RestartWithDatabase Name = "restart-with-database"
	GiveOwnerDatabase   Name = "give-owner-database"
	DeletePostgresFile  Name = "delete-postgres-file"
)

// The remedies for damage and loss.
const (
	Check              Name = "check"
	CheckAndRestore    Name = "check-and-restore"
	Reindex            Name = "reindex"
	Recover            Name = "recover"
	FinishRecovery     Name = "finish-recovery"
	RetireTenant       Name = "retire-tenant"
	AskDoctor          Name = "ask-doctor"
	GiveNewestTrust    Name = "give-newest-trust"
	RecoverWithTrust   Name = "recover-with-trust"
	TakeNewerKeys      Name = "take-newer-keys"
	ConfirmOrRetireAll Name = "confirm-or-retire-all"
)

// The remedies for keys.
const (
	FinishRotation            Name = "finish-rotation"
	RotateEventKey            Name = "rotate-event-key"
	ReplaceKey                Name = "replace-key"
	ReplaceKeyFirst           Name = "replace-key-first"
	AddAndRetireKey           Name = "add-and-retire-key"
	ReplaceCheckpointKey      Name = "replace-checkpoint-key"
	ReplaceLostKey            Name = "replace-lost-key"
	RebuildKeys               Name = "rebuild-keys"
	RestoreKeyOrBackUpWithout Name = "restore-key-or-back-up-without"
	ReindexWithNewSecret      Name = "reindex-with-new-secret"
	GiveTrustFile             Name = "give-trust-file"
)

// The remedies for tokens.
const (
	TokenIsPrinted Name = "token-is-printed"
	CreateToken    Name = "create-token"
	ReplaceToken   Name = "replace-token"
	LogInAgain     Name = "log-in-again"
)

// The remedies for anchors.
const (
	AddWitness           Name = "add-witness"
	NameContract         Name = "name-contract"
	NameOrDeployContract Name = "name-or-deploy-contract"
	UseContract          Name = "use-contract"
	RaiseFee             Name = "raise-fee"
	NameWitness          Name = "name-witness"
	KeepWitnessName      Name = "keep-witness-name"
)

// The remedies for evidence.
const (
	SealRun             Name = "seal-run"
	SignCheckpoint      Name = "sign-checkpoint"
	SignCheckpointNow   Name = "sign-checkpoint-now"
	GiveCheckpointAlone Name = "give-checkpoint-alone"
	JoinAfterwards      Name = "join-afterwards"
	ExportCosigned      Name = "export-cosigned"
	ExportWithoutPeriod Name = "export-without-period"
	Retain              Name = "retain"
)

// The remedies for content.
const (
	SetVault                Name = "set-vault"
	MakeVaultKey            Name = "make-vault-key"
	DecryptIdentity         Name = "decrypt-identity"
	GiveIdentity            Name = "give-identity"
	NameTranscript          Name = "name-transcript"
	NameOtherTranscripts    Name = "name-other-transcripts"
	DiscloseSource          Name = "disclose-source"
	ChooseFewerSteps        Name = "choose-fewer-steps"
	ChooseFewerStepsOrRoles Name = "choose-fewer-steps-or-roles"
)

// The remedies for erasures.
const (
	Scrub           Name = "scrub"
	MarkRelayOrDeny Name = "mark-relay-or-deny"
	GiveServerOwner Name = "give-server-owner"
	ApplyRetention  Name = "apply-retention"
)
