package record

import "time"

// A Coverage says how well one person's work on one host is recorded.
type Coverage struct {
	Person string `json:"person"`
	// Host is empty for work whose sources name none.
	Host string `json:"host"`
	// LastSeen is the time of the latest step from there, whatever times are selected.
	LastSeen time.Time `json:"last_seen"`
	// Clients are products, as in [Who]. Versions has those that sources have named for each, the latest first.
	Clients  []string            `json:"clients"`
	Versions map[string][]string `json:"versions"`
	// LastHook is the time of the latest step of a hook. A host that has one is enrolled.
	LastHook time.Time `json:"last_hook,omitzero"`
	// Silent is set if that was over seven days before the record's last event.
	Silent bool `json:"silent"`
	CallChecks
}

// CallChecks count tool calls by [Call.Confirmation].
type CallChecks struct {
	Calls        uint64 `json:"calls"`
	Confirmed    uint64 `json:"confirmed"`
	ClientOnly   uint64 `json:"client_only"`
	GatewayOnly  uint64 `json:"gateway_only"`
	Contradicted uint64 `json:"contradicted"`
	// Unhooked counts those among all of them that have [Call.Unhooked].
	Unhooked uint64 `json:"unhooked"`
}
