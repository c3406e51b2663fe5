package signin

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
)

// A person is someone whose access the server checks again and again. Their sessions and the
// tokens of their logins all rest on this one record, so the provider is asked once for all of them.
type person struct {
	Key string `json:"key"`
	// Either a provider has described them, or they hold the token with this id.
	Identity identity `json:"identity,omitzero"`
	Token    string   `json:"token,omitzero"`

	RefreshToken string    `json:"refresh_token,omitzero"`
	SignedInAt   time.Time `json:"signed_in_at"`
	// AskedAt is the start of the last check, and ConfirmedAt the last time that they were known to have access.
	AskedAt     time.Time `json:"asked_at"`
	ConfirmedAt time.Time `json:"confirmed_at"`
	// Logins are the ids of the tokens to renew.
	Logins []string `json:"logins"`

	// No later sign-in brings back a session or a login from before a "no" of the provider. Refusals counts those, and
	// RefusedLogins are the Logins from before the last. Times would not do, since a clock can be set back.
	Refusals      int      `json:"refusals,omitzero"`
	RefusedLogins []string `json:"refused_logins,omitempty"`
}

func (s *Service) people() table[person] { return table[person]{s.ledger.Store, "person"} }

func personKey(who identity) string { return who.Issuer + " " + who.Subject }

// endsAt is when nothing can rest on the record any more.
func (p person) endsAt() time.Time {
	if len(p.Logins) > 0 {
		return p.ConfirmedAt.Add(uncheckedLease + ledger.MaxUnused)
	}
	return p.SignedInAt.Add(sessionMax + loginTime)
}

// A login's token lasts this long after its owner's access was last confirmed. The first is what
// a provider may be down for. The second is for a provider that gives no means to ask again.
const (
	lease          = 7 * 24 * time.Hour
	uncheckedLease = 30 * 24 * time.Hour
)

func (p person) canBeRechecked() bool { return p.RefreshToken != "" || p.Token != "" }

// leaseEnd moves once an hour at most, since each move is a write for each token.
func (p person) leaseEnd() time.Time {
	confirmed := p.ConfirmedAt.Truncate(time.Hour)
	if p.canBeRechecked() {
		return confirmed.Add(lease)
	}
	return confirmed.Add(uncheckedLease)
}

// noteSignIn stores what the provider has just said of someone. Of a stranger with no role it stores nothing.
func (s *Service) noteSignIn(ctx context.Context, who identity, refreshToken string, hasRole bool) (person, error) {
	key := personKey(who)
	known, err := s.people().get(ctx, key)
	if err != nil || !known.exists && !hasRole {
		return person{}, err
	}
	now := s.ledger.Now()
	return s.people().update(ctx, key, func(p *person) {
		p.Key = key
		p.Identity = who
		p.SignedInAt, p.AskedAt, p.ConfirmedAt = now, now, now
		if refreshToken != "" {
			p.RefreshToken = refreshToken
		}
	})
}
