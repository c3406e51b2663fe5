package source

import (
	"regexp"
	"sync"
)

// These attrs are written by the gateway's readers, and read by the account. They count only on a step with the server's mark.
const (
	// AtProvider is set on a call that the model's provider runs, and on its result.
	AtProvider = "at_provider"
	// NotRun is set on a result by which the client says that it did not start the call.
	NotRun = "not_run"
	// HooksExpected is set on a call whose owner has hooks for its client.
	HooksExpected = "hooks_expected"
	// Internal is set on a call of an agent that a client runs for itself, without hooks.
	Internal = "internal"
	// Script is the id of the script in whose text a call stands.
	Script = "script"
	// Straight is set on a script that makes each of its calls once, unless it fails.
	Straight = "straight"
	// Computed is set on a call in a script whose command or tool the script works out as it runs.
	Computed = "computed"
)

// UnreadReply is the name of the gateway's step for a reply which may have had a tool call that was not recorded.
const UnreadReply = "unread_reply"

// UnnamedSession starts the id that the gateway makes up for a conversation whose caller names no session.
const UnnamedSession = "gateway-"

// ClientVersion is the attr for the version of the client that took a step.
const ClientVersion = "client_version"

var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+\.\d[\w.+-]{0,30}$`) })

// SetVersion notes a client's version, if the text is one.
func (s *Step) SetVersion(version Text) {
	if versionPattern().MatchString(string(version)) {
		s.Set(ClientVersion, version)
	}
}

// Blocked starts the reason with which a hook blocks a call, and by which a client's history shows that.
const Blocked = "deedlog: this tool call is blocked"

// Installation is the attr that tells two installed hooks apart, where a client that names no call runs both.
const Installation = "installation"
