package account

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// ChecksOf counts one call.
func ChecksOf(c *record.Call) record.CallChecks {
	checks := record.CallChecks{Calls: 1}
	switch c.Confirmation {
	case record.Confirmed:
		checks.Confirmed = 1
	case record.GatewayOnly:
		checks.GatewayOnly = 1
	case record.Contradicted:
		checks.Contradicted = 1
	default:
		checks.ClientOnly = 1
	}
	if c.Unhooked {
		checks.Unhooked = 1
	}
	return checks
}

// AddChecks adds more to c.
func AddChecks(c *record.CallChecks, more record.CallChecks) {
	*c = Tally{Checks: *c}.plus(Tally{Checks: more}).Checks
}

func combinedChecks(a, b record.CallChecks, op func(a, b uint64) uint64) record.CallChecks {
	return record.CallChecks{
		Calls:        op(a.Calls, b.Calls),
		Confirmed:    op(a.Confirmed, b.Confirmed),
		ClientOnly:   op(a.ClientOnly, b.ClientOnly),
		GatewayOnly:  op(a.GatewayOnly, b.GatewayOnly),
		Contradicted: op(a.Contradicted, b.Contradicted),
		Unhooked:     op(a.Unhooked, b.Unhooked),
	}
}

// A Coverage is a [Counter] by person and host. It also needs at least the latest presence with each key.
type Coverage struct {
	selector Selector
	seats    map[Seat]*seatCoverage
}

type seatCoverage struct {
	checks   record.CallChecks
	hasDeeds bool
	// presences has the latest with each key, whether or not it is selected.
	presences map[PresenceKey]Presence
}

// NewCoverage returns an empty one. A selection's person finds what they did, and not what they approved or had done.
func NewCoverage(s record.Selection) *Coverage {
	return &Coverage{selector: NewSelector(s), seats: map[Seat]*seatCoverage{}}
}

func (c *Coverage) seat(who record.Who) *seatCoverage {
	key := seatOf(who)
	if c.seats[key] == nil {
		c.seats[key] = &seatCoverage{presences: map[PresenceKey]Presence{}}
	}
	return c.seats[key]
}

// AddAccount takes all that a group of sessions has.
func (c *Coverage) AddAccount(a *Account) {
	c.AddPresences(a.Presences)
	for _, d := range a.Deeds {
		c.AddMark(d.Mark())
	}
}

// AddPresences takes some in any order.
func (c *Coverage) AddPresences(presences []Presence) {
	for _, p := range presences {
		latest := c.seat(p.Who).presences
		if known, exists := latest[p.PresenceKey]; !exists || p.IsLaterThan(known) {
			latest[p.PresenceKey] = p
		}
	}
}

// AddMark counts a mark, if it is selected.
func (c *Coverage) AddMark(m Mark) {
	if c.selector.selectsTime(m.Time) && c.selector.selectsSession(m.Session, m.Parts) {
		c.AddCell(Cell{CellKey: CellKey{Role: m.Role}, Tallies: Tallies{Total: Tally{Checks: m.Checks}}})
	}
}

// Selects reports whether the deeds of a role count.
func (c *Coverage) Selects(r Role) bool {
	r.Who.OnBehalfOf = ""
	return c.selector.selectsWho(r.Who)
}

// AddCell counts a cell, if its role is selected. The caller sees to its day and its sessions.
func (c *Coverage) AddCell(cell Cell) {
	if c.Selects(cell.Role) {
		seat := c.seat(cell.Who)
		seat.hasDeeds = true
		AddChecks(&seat.checks, cell.Total.Checks)
	}
}

// Lines returns them by person and host. asOf is the time of the record's last event.
func (c *Coverage) Lines(asOf time.Time) []record.Coverage {
	lines := []record.Coverage{}
	byName := func(a, b Seat) int { return cmp.Or(cmp.Compare(a.person, b.person), cmp.Compare(a.host, b.host)) }
	for _, key := range slices.SortedFunc(maps.Keys(c.seats), byName) {
		if line, isListed := c.lineOf(c.seats[key], asOf); isListed {
			lines = append(lines, line)
		}
	}
	return lines
}

// lineOf lists a seat that was at work in the selected time, or had fallen silent before its end.
func (c *Coverage) lineOf(seat *seatCoverage, asOf time.Time) (line record.Coverage, isListed bool) {
	latestFirst := slices.SortedFunc(maps.Values(seat.presences), func(a, b Presence) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(b.Seq, a.Seq), cmp.Compare(b.Version, a.Version))
	})
	selected := those(latestFirst, func(p Presence) bool { return c.selector.selectsWho(p.Who) })
	if selected == nil {
		return line, false
	}
	latest := selected[0]
	line = record.Coverage{Person: latest.Who.Person, Host: latest.Who.Host, LastSeen: latest.At, CallChecks: seat.checks}
	if i := slices.IndexFunc(latestFirst, func(p Presence) bool { return p.Enrols }); i >= 0 {
		line.LastHook = latestFirst[i].At
		line.Silent = latestFirst[i].IsSilentAt(asOf)
	}
	line.Versions = map[string][]string{}
	for _, p := range selected {
		if p.At.Before(c.selector.since) && !p.At.Equal(latest.At) && line.Clients != nil {
			break
		}
		line.Clients = lists.Union(line.Clients, p.Who.Client)
		if p.Version != "" {
			line.Versions[p.Who.Client] = lists.Union(line.Versions[p.Who.Client], p.Version)
		}
	}
	slices.Sort(line.Clients)
	until := c.selector.until
	wasSilent := line.Silent && (until.IsZero() || line.LastHook.Add(SilentAfter).Before(until))
	return line, seat.hasDeeds || c.selector.session == "" && (wasSilent || c.selector.selectsTime(line.LastSeen))
}
