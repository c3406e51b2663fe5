package account

import (
	"cmp"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// A party is those whose steps may be joined without question: one owner's tokens, or else the
// ledger's host with the relays.
type party string

// trusted is the party of the host and the relays, which may speak of anyone's call.
const trusted party = ""

// A lane is what one source of one sender saw. Nothing happens twice in a lane unless it happened twice.
type lane struct {
	party         party
	relay, source string
	// installation tells two hooks of one client apart.
	installation string
}

func (s *Step) lane() lane {
	l := lane{party: s.party, source: s.Source, installation: s.installation}
	if s.Relay {
		l.relay = s.Owner
	}
	return l
}

// identifySenders leaves a bare step with no owner, since an erased step is nobody's.
func identifySenders(steps []*Step, owners filter.Owners) {
	folded := map[string]party{}
	for _, s := range steps {
		if s.Token == "" {
			s.Sender = format.Sender{}
			continue
		}
		known := owners[s.Token]
		s.Relay = s.Relay || known.Relay
		if !s.Bare {
			s.Owner = cmp.Or(s.Owner, known.Owner)
		}
		switch {
		case s.Relay:
			s.party = trusted
		case s.Owner == "":
			s.party = party("token " + s.Token)
		case folded[s.Owner] != "":
			s.party = folded[s.Owner]
		default:
			s.party = partyOf(s.Owner)
			folded[s.Owner] = s.party
		}
	}
}

func partyOf(owner string) party { return party("owner " + filter.Folded(owner)) }

// SenderName returns the owner of the step's token, or else its id. It is empty for the host.
func (s *Step) SenderName() string { return cmp.Or(s.Owner, s.Token) }

// userIsAccount reports whether the step's user is the account that the agent ran under.
func (s *Step) userIsAccount() bool { return source.UserIsAccount("/" + s.Source) }

func (s *Step) userIsApprover() bool { return source.UserIsApprover(s.Kind, s.channel) }

// userIsOpaque reports whether the step's user is only the id that a client made up for an installation.
func (s *Step) userIsOpaque() bool {
	return s.channel == source.Telemetry && s.namesAClient() && isOpaque(s.User)
}

func (s *Step) namesAClient() bool {
	product := s.Product()
	return source.TitleOf(product) != product
}

func isOpaque(user string) bool {
	const shortest = 32
	return len(user) >= shortest && strings.Trim(user, "0123456789abcdef-") == ""
}

// namedUser returns the person for whom the source says that the step was taken, if it says so.
func (s *Step) namedUser() string {
	if s.User == "" || s.userIsAccount() || s.userIsApprover() || s.userIsOpaque() {
		return ""
	}
	return s.User
}

// Product returns the client that took the step, if the step says so.
func (s *Step) Product() string {
	switch {
	case s.client != nil:
		return s.client.Product
	case s.channel == source.Unlisted:
		return s.Source
	}
	return source.ProductNamed(s.service)
}

// MayJoin reports whether two steps are of one party, or one of them may speak of anyone's deed.
func (s *Step) MayJoin(other *Step) bool {
	return s.party == other.party || s.party == trusted || other.party == trusted
}

// PersonIn returns who took a step that is part of no deed.
func (s *Step) PersonIn(session *Session) string {
	switch {
	case s.party != trusted:
		return s.Owner
	case s.userIsApprover():
		return s.User
	}
	return cmp.Or(s.namedUser(), session.Person)
}
