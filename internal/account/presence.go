package account

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// SilentAfter is how long an enrolled host may send nothing. It is more than a long weekend.
const SilentAfter = 7 * day

// A Presence is the latest step of some sort in one session.
type Presence struct {
	PresenceKey
	At      time.Time
	Seq     uint64
	Session string
}

// A PresenceKey says who was at work, where and with what.
type PresenceKey struct {
	// Who has no OnBehalfOf.
	Who     record.Who
	Version string `json:",omitzero"`
	// Enrols is set for a hook on a host that is meant to last.
	Enrols bool `json:",omitzero"`
}

// A Seat is one person on one host, in the spelling in which names are compared.
type Seat struct{ person, host string }

func seatOf(who record.Who) Seat { return Seat{filter.Folded(who.Person), filter.Folded(who.Host)} }

// Seat returns the presence's.
func (p Presence) Seat() Seat { return seatOf(p.Who) }

// IsLaterThan orders presences.
func (p Presence) IsLaterThan(other Presence) bool {
	return cmp.Or(p.At.Compare(other.At), cmp.Compare(p.Seq, other.Seq)) > 0
}

// IsSilentAt reports whether a host whose latest hook this is counts as silent by then.
func (p Presence) IsSilentAt(asOf time.Time) bool { return p.Enrols && asOf.Sub(p.At) > SilentAfter }

// presences returns those of a scene that is described.
func (sc *scene) presences() []Presence {
	versions := map[string]string{} // by party and client
	versionKey := func(s *Step, client string) string { return string(s.party) + "\x00" + client }
	for _, s := range sc.steps {
		if s.version != "" {
			versions[versionKey(s, s.Product())] = s.version
		}
	}
	var all []Presence
	places := map[PresenceKey]int{}
	note := func(who record.Who, s *Step) {
		who.OnBehalfOf = ""
		key := PresenceKey{Who: who, Version: versions[versionKey(s, who.Client)], Enrols: s.enrols()}
		// No sender can put its own silence off by claiming a later time.
		at := slices.MinFunc([]time.Time{s.Time, s.RecordedAt}, time.Time.Compare)
		p := Presence{PresenceKey: key, At: at.UTC().Truncate(time.Microsecond), Seq: s.Seq, Session: sc.id}
		switch i, exists := places[key]; {
		case !exists:
			places[key] = len(all)
			all = append(all, p)
		case p.IsLaterThan(all[i]):
			all[i] = p
		}
	}
	for _, d := range sc.deeds {
		for _, s := range d.Steps {
			note(d.Who, s)
		}
	}
	loose := those(sc.steps, func(s *Step) bool { return s.channel == source.Hook && !s.joined })
	if loose == nil {
		return all
	}
	casts := sc.casts()
	type sender struct {
		lane       lane
		user, host string
	}
	for _, steps := range groupBy(loose, func(s *Step) sender { return sender{s.lane(), s.User, s.Host} }) {
		last := steps[len(steps)-1]
		note(sc.whoDid(newDeed(record.Other, last), casts), last)
	}
	return all
}

// enrols is false for a CI job, and for a container that has only its id for a name.
func (s *Step) enrols() bool {
	const shortID = 12
	isContainer := len(s.Host) == shortID && strings.Trim(s.Host, "0123456789abcdef") == ""
	return s.channel == source.Hook && s.Host != "" && !s.isOfJob && !isContainer
}
