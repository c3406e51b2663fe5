package remedy

// The remedies for reports, packages and the auditor's online checks.
const (
	GiveArchiveOrPackage Name = "give-archive-or-package"
	VerifyInstead        Name = "verify-instead"
	NameOneTenant        Name = "name-one-tenant"
	GiveFramework        Name = "give-framework"
	ListCapabilities     Name = "list-capabilities"
	ListRunsOfPeriod     Name = "list-runs-of-period"
	ConfirmEachContract  Name = "confirm-each-contract"
)
