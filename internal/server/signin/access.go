package signin

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

// An access says until when a login's token may record, or else why it may not.
type access struct {
	until   time.Time
	refusal string // which follows "it lapsed, because"
}

// accessOf judges a login that someone has made for a tenant and under a name. wasRefused is set if the provider has refused them since.
func (s *Service) accessOf(ctx context.Context, current *settings, p person, tenant, name string, wasRefused bool) (access, error) {
	switch {
	case p.Token != "":
		return s.accessByToken(ctx, p)
	case wasRefused:
		return access{refusal: "the provider has ended its owner's sign-in"}, nil
	case p.Identity.Name != name:
		return access{refusal: "the provider no longer gives its owner that name"}, nil
	case current.roleOf(p.Identity, tenant) == page.Nobody:
		return access{refusal: "its owner no longer has a role"}, nil
	}
	return access{until: p.leaseEnd()}, nil
}

// accessByToken ends with the token that has approved the login. That one may go unused, since its owner may never open the console.
func (s *Service) accessByToken(ctx context.Context, p person) (access, error) {
	approver, err := s.ledger.Token(ctx, p.Token)
	if errors.Is(err, record.ErrBadToken) {
		return access{refusal: "the token with which its owner signed in has been revoked"}, nil
	}
	if err != nil {
		return access{}, err
	}
	expiry := approver.ExpiresAt
	switch {
	case expiry.IsZero(), expiry.After(p.leaseEnd()):
		return access{until: p.leaseEnd()}, nil
	case expiry.After(s.ledger.Now()):
		return access{until: expiry}, nil
	}
	return access{refusal: "the token with which its owner signed in has reached its expiry"}, nil
}
