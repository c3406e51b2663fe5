package hint

import "github.com/deedlog/deedlog/internal/sys/remedy"

var auditHints = table{
	remedy.GiveArchiveOrPackage: "\nGive what `deedlog export` or `package` wrote",
	remedy.VerifyInstead:        "; `deedlog verify` checks a capsule or a proof, and shows what it holds",
	remedy.NameOneTenant:        "; name one with --tenant",
	remedy.GiveFramework:        "; give --framework with its framework.toml, or another",
	remedy.ListCapabilities:     "; `deedlog frameworks --capabilities` lists them",
	remedy.ListRunsOfPeriod:     "; `deedlog runs`, with the same period, lists those that are",
	remedy.ConfirmEachContract:  "; confirm each, with --contract",
}
