package finding

import "cmp"

var titles = map[string]string{
	ranAfterDenial:    "Ran after it was denied",
	sourcesDisagree:   "Sources disagree",
	UnhookedCall:      "Call that no hook saw",
	SilentHost:        "Host has gone quiet",
	recursiveDelete:   "Recursive delete",
	forcePush:         "Force push",
	pipeToShell:       "Download run as code",
	privilege:         "Raised privileges",
	credentialAccess:  "Access to credentials",
	recorderTampering: "Tampering with the recorder",
	unparsedCommand:   "Command that could not be parsed",
	toolChanged:       "MCP tool has changed",
	UnexplainedChange: "Files changed between calls",
}

// TitleOf names a rule for people.
func TitleOf(rule string) string { return cmp.Or(titles[rule], rule) }
