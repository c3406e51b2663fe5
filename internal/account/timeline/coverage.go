package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// Clients names a host's clients with their latest versions, as in "Claude Code 2.1.328 (+2 others), Codex".
func Clients(c record.Coverage) string {
	var names []string
	for _, client := range c.Clients {
		name := source.TitleOf(client)
		switch versions := c.Versions[client]; len(versions) {
		case 0:
		case 1, 2:
			name += " " + strings.Join(versions, " and ")
		default:
			name += fmt.Sprintf(" %s (+%d others)", versions[0], len(versions)-1)
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// Hooks says whether a host's hooks report. It is "" for a host that is not enrolled.
func Hooks(c record.Coverage) string {
	switch {
	case c.Silent:
		return "silent since " + c.LastHook.Format(time.DateOnly)
	case c.LastHook.IsZero():
		return ""
	}
	return "reporting"
}

// ConfirmedShare gives the confirmed calls, as in "15 (93%)".
func ConfirmedShare(c record.CallChecks) string {
	if c.Calls == 0 {
		return "0"
	}
	return usertext.Number(c.Confirmed) + " (" + ConfirmedPercent(c) + ")"
}

// ConfirmedPercent rounds down, so that only all are 100%.
func ConfirmedPercent(c record.CallChecks) string {
	return fmt.Sprint(100*c.Confirmed/max(c.Calls, 1), "%")
}

// Witnessed says in a few words what the gateway saw of a call. It is "" for a call that it did not see asked for,
// and for one whose [Doubts] say more.
func Witnessed(c *record.Call) string {
	switch {
	case c.AtProvider:
		return "ran at the provider"
	case c.Confirmation == record.Confirmed:
		return "gateway confirms"
	case c.Confirmation == record.GatewayOnly && !c.Unhooked:
		return "only the gateway saw it"
	}
	return ""
}
