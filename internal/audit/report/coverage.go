package report

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/record"
)

// coverage is the report's section on what a second witness confirms.
type coverage struct {
	Total assess.CoverageTotal
	// Rows has first those that need attention. Of counts all.
	Rows []coverageRow
	Of   int
	// Proves is empty without a gateway. Limits are those of this evidence.
	Proves, CannotProve, Limits []string
}

type coverageRow struct {
	Person, Host, Clients, Hooks, Share string
	LastSeen                            time.Time
	Silent, IsUnwatched                 bool
	record.CallChecks
}

func (s *Survey) coverage() coverage {
	lines := s.Activity.Coverage()
	c := coverage{Total: assess.TotalOf(lines), Of: len(lines), CannotProve: assess.WitnessCannotProve, Limits: s.WitnessLimits()}
	if s.Activity.GatewaySteps > 0 {
		c.Proves = assess.WitnessProves
	}
	for _, line := range assess.AttentionFirst(lines)[:min(len(lines), rankedPeople)] {
		c.Rows = append(c.Rows, coverageRow{
			Person:      assess.Short(cmp.Or(line.Person, "Unknown")),
			Host:        assess.Short(cmp.Or(line.Host, "host unknown")),
			Clients:     assess.Short(timeline.Clients(line)),
			Hooks:       cmp.Or(timeline.Hooks(line), "not enrolled"),
			Share:       timeline.ConfirmedShare(line.CallChecks),
			LastSeen:    line.LastSeen,
			Silent:      line.Silent,
			IsUnwatched: assess.IsUnwatched(line.CallChecks),
			CallChecks:  line.CallChecks,
		})
	}
	return c
}

const coverageColumns = "tenant person host clients versions last_seen last_hook silent " +
	"calls confirmed client_only gateway_only contradicted unhooked"

func (c *CSV) addCoverage(tenant string, lines []record.Coverage) error {
	for _, line := range lines {
		var versions []string
		for _, client := range line.Clients {
			if known := line.Versions[client]; known != nil {
				versions = append(versions, client+" "+strings.Join(known, ", "))
			}
		}
		lastHook := ""
		if !line.LastHook.IsZero() {
			lastHook = line.LastHook.UTC().Format(time.RFC3339Nano)
		}
		t := c.coverage
		t.own(tenant)
		t.text(line.Person, line.Host, joined(line.Clients), joined(versions))
		t.own(line.LastSeen.UTC().Format(time.RFC3339Nano), lastHook, strconv.FormatBool(line.Silent))
		t.own(number(line.Calls), number(line.Confirmed), number(line.ClientOnly), number(line.GatewayOnly))
		t.own(number(line.Contradicted), number(line.Unhooked))
		if err := t.endRow(); err != nil {
			return err
		}
	}
	return nil
}
