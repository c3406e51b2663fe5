package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAnOwnersHooksThroughAServerAreHeldAndErased(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	h.do("init")
	server := h.Serve().URL
	tokens := map[string]string{}
	for _, owner := range []string{"ana", "bo", "ops"} {
		tokens[owner] = h.Token("--owner", owner)
		sender := laptop(t, "DEEDLOG_SERVER="+server, "DEEDLOG_TOKEN="+tokens[owner])
		sender.Feed(fmt.Sprintf(remoteCall, "call-of-"+owner)).OK("hook", "claude")
	}
	Equal(t, strings.Count(h.do("sessions"), "running for tok-"), 3, "the senders for whom the session is running")
	Equal(t, strings.Contains(h.do("steps --user ana"), "ana as "), true, "the listing names the owner")

	hold := listed[map[string]uint64](h, "hold", "place", "--person", "ana")[0]["hold"]
	Equal(t, h.Run("erase", "--session", "s").Code, 1, "the exit code of an erasure under the hold")
	h.do(fmt.Sprint("hold lift ", hold))
	h.do("token relay " + tokens["ops"])
	h.do("erase --person ana --defer-scrub")
	h.do("erase --person ops --defer-scrub")
	var left []string
	for _, step := range h.Steps() {
		left = append(left, step.CallID)
	}
	Equal(t, strings.Join(left, ","), ",call-of-bo,call-of-ops", "the calls that are left")
}
