package hint

import (
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

var ledgerHints = table{
	remedy.ListRuns:           "; `deedlog runs` lists them",
	remedy.ListSteps:          "; `deedlog steps {1}` lists them",
	remedy.ListSessions:       "; `deedlog sessions` lists them",
	remedy.ListTokens:         "; `deedlog token list` lists them",
	remedy.ListHolds:          "; `deedlog hold list` lists them",
	remedy.ListKeys:           "; `deedlog keys list` shows the keys, with their ids and URIs",
	remedy.ListPins:           "; name it as `deedlog anchor list` does",
	remedy.RecordEvents:       "; record some with `deedlog import` or `deedlog append`",
	remedy.RecordOrNameTenant: "; record some with `deedlog import` or `deedlog append`, or name another tenant",

	remedy.GiveDatabase:        "; give the database's URL with --db or DEEDLOG_DB",
	remedy.OmitDatabase:        "; leave out --db and DEEDLOG_DB, or move it with `deedlog migrate`",
	remedy.RestartWithDatabase: "; start this again with --db",
	remedy.GiveOwnerDatabase:   "; give its URL with --db",
	remedy.DeletePostgresFile:  ".\nIf this is a backup that was given a host's keys, delete the file postgres among them",

	remedy.Check:            "; run `deedlog check`",
	remedy.CheckAndRestore:  "\nRun `deedlog check` to see all the damage, and restore the database from a backup",
	remedy.Reindex:          "; run `deedlog reindex`",
	remedy.Recover:          ". `deedlog recover` shows the ways back",
	remedy.FinishRecovery:   ". Run `deedlog recover`",
	remedy.RetireTenant:     ", or retire the tenant with `deedlog recover`",
	remedy.AskDoctor:        "; `deedlog doctor` says what to do",
	remedy.GiveNewestTrust:  "\nIf a key was changed after this backup, add --trust with the newest trust file",
	remedy.RecoverWithTrust: ", or give `deedlog recover` the newest trust file with --trust",
	remedy.TakeNewerKeys: "\nIf a key was changed after this backup, take keys/ from a newer one or from a host, " +
		"or add --trust with the newest trust file",
	remedy.ConfirmOrRetireAll: "." +
		"\nIf you have given the newest checkpoint of every tenant, " +
		"or keys/ is the original and no copy, add --nothing-later." +
		"\nOtherwise retire {1} too, and add --no-other-tenant",

	remedy.FinishRotation:       "; run `deedlog keys rotate` to finish it",
	remedy.RotateEventKey:       ", and `deedlog keys rotate` replaces it",
	remedy.ReplaceKey:           "; `deedlog keys replace {1} {2}` makes a new one in its place",
	remedy.ReplaceKeyFirst:      ", with `deedlog keys {1}`",
	remedy.AddAndRetireKey:      "; use `deedlog keys add` and `keys retire`",
	remedy.ReplaceCheckpointKey: "\nIf that key is lost, `deedlog keys replace checkpoint ed25519` goes on without it",
	remedy.ReplaceLostKey:       "\nIf no copy of that key is left, run `deedlog recover --lost-key`",
	remedy.RebuildKeys:          "\nIf no copy is left, run `deedlog recover --lost-key --trust FILE` with the newest trust file",
	remedy.RestoreKeyOrBackUpWithout: "\nRestore that file, or if no copy is left, run `deedlog recover --lost-key`. " +
		"--without-keys copies the database as it is",
	remedy.ReindexWithNewSecret: "\n`deedlog reindex` rebuilds the indexes",
	remedy.GiveTrustFile:        ", as one from `deedlog trust` does",

	remedy.TokenIsPrinted: ", and is what `deedlog token create` prints",
	remedy.CreateToken:    "; `deedlog token create --scope {1}` makes one",
	remedy.ReplaceToken:   "\nGet a new one with `deedlog login` and the server's URL, or from an admin's `deedlog token create`",
	remedy.LogInAgain:     "\nRun `deedlog login` with the server's URL to get a new one",

	remedy.AddWitness:           "; name one with `deedlog anchor --witness URL --witness-key KEY`",
	remedy.NameContract:         "; name one with --evm-contract",
	remedy.NameOrDeployContract: "; name one with --evm-contract, or deploy one with `deedlog anchor`",
	remedy.UseContract:          "\nIf the contract appears, go on with --evm-contract {1}, so as not to pay for a second",
	remedy.RaiseFee:             " that --evm-max-fee sets",
	remedy.NameWitness:          "; give --name, such as witness.example.com, to make one",
	remedy.KeepWitnessName:      "; leave out --name, or use another folder",

	remedy.SealRun:             "; `deedlog seal {1}` ends it",
	remedy.SignCheckpoint:      "; `deedlog checkpoint` signs a new one",
	remedy.SignCheckpointNow:   ", as by `deedlog checkpoint`",
	remedy.GiveCheckpointAlone: ", with --checkpoint",
	remedy.JoinAfterwards:      "\nLeave it out, and join it to the result with `deedlog prove --from CHECKPOINT --to RESULT`",
	remedy.ExportCosigned:      ", so `deedlog export --to-seq {1}` needs no witness",
	remedy.ExportWithoutPeriod: "\nExport without --period to hand them all over. " +
		"`deedlog doctor` says what to do about the clock",
	remedy.Retain: "\nGive the time for which to lock with --retain, as in --retain 7y",

	remedy.SetVault:        "; set the recipients again with `deedlog vault on` or `deedlog vault keep`",
	remedy.MakeVaultKey:    "\n`deedlog vault keygen` makes an age key",
	remedy.DecryptIdentity: ", as with --identity <(age -d FILE)",
	remedy.GiveIdentity:    "\nThe vault opens with --identity FILE",
	remedy.NameTranscript: "\nIt can also be read from the original transcript: name that, " +
		"or a folder that has it, with --from PATH",
	remedy.NameOtherTranscripts:    "\nName others with --from, those of subagents too, or leave those steps out with --only",
	remedy.DiscloseSource:          "; --role source gives whole transcript lines",
	remedy.ChooseFewerSteps:        "; choose fewer with --only",
	remedy.ChooseFewerStepsOrRoles: "; choose fewer steps with --only, or fewer roles with --role",

	remedy.GiveServerOwner: "; give `deedlog serve` its URL with --owner-db",
	remedy.ApplyRetention:  "\nIf the clock is right, `deedlog retention apply` does not wait",
	remedy.Scrub:           "\nRun `deedlog scrub` to finish it",
	remedy.MarkRelayOrDeny: "\nIf a collector had that token, run `deedlog token relay {1}`. " +
		"If all those steps are the owner's own, add --no-relay",
}
