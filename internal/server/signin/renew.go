package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/record"
)

const defaultRecheck = 15 * time.Minute

// askingTime bounds the part of a round that waits for the provider, so that the next round can apply the list of roles.
const askingTime = 30 * time.Second

func (s *settings) recheck() time.Duration {
	if s.Provider == nil {
		return defaultRecheck
	}
	return s.Provider.Recheck
}

// Run calls [Service.Renew] each minute, and as soon as the file changes, until ctx ends. It tells done how each round went.
func (s *Service) Run(ctx context.Context, done func(error)) {
	var used *settings
	var began time.Time
	for ctx.Err() == nil {
		current := s.settings()
		hasChanged := s.opts.File != nil && current != used
		if hasChanged || time.Since(began) >= min(time.Minute, current.recheck()) {
			used, began = current, time.Now()
			if err := s.Renew(ctx); ctx.Err() == nil {
				done(err)
			}
		}
		wait.For(ctx, time.Second)
	}
}

// Renew makes the token of each login last longer or lapse, as its owner has access or not, and asks the
// provider about those who are due. One person's failure does not keep it from the others. It returns the last.
func (s *Service) Renew(ctx context.Context) (failure error) {
	note := func(err error) {
		if err != nil {
			failure = err
		}
	}
	note(s.ledger.Store.DeleteEndedSignIns(ctx))
	current := s.settings()
	people, err := s.people().all(ctx)
	if err != nil {
		return err
	}
	if s.opts.File == nil {
		// This server knows no roles, which is not to say that they have ended. Another may have the file.
		people = slices.DeleteFunc(people, func(p *stored[person]) bool { return p.value.Token == "" })
	}
	for _, p := range people {
		note(s.renewLogins(ctx, current, p.value))
	}
	slices.SortFunc(people, func(a, b *stored[person]) int { return a.value.AskedAt.Compare(b.value.AskedAt) })
	began := time.Now()
	for _, p := range people {
		if ctx.Err() != nil || time.Since(began) > askingTime {
			break
		}
		isDue := s.ledger.Now().Sub(p.value.AskedAt).Abs() >= current.recheck() // also if the clock was set back
		if isDue && p.value.canBeRechecked() {
			note(s.recheck(ctx, current, p))
		}
	}
	return failure
}

// recheck confirms someone's access, or finds that it has ended.
func (s *Service) recheck(ctx context.Context, current *settings, p *stored[person]) error {
	hasToken := p.value.Token != ""
	if !hasToken && !current.hasProviderOf(p.value.Identity) {
		return nil // one provider must not get another's refresh token
	}
	// Of several servers, the one whose write succeeds asks. A provider may take a refresh token only once.
	p.value.AskedAt = s.ledger.Now()
	if hasToken {
		p.value.ConfirmedAt = p.value.AskedAt // their token is looked at in each round
	}
	err := s.people().save(ctx, p)
	if errors.Is(err, store.ErrSignInChanged) {
		return nil
	}
	if err != nil {
		return err
	}
	if hasToken {
		return s.renewLogins(ctx, current, p.value)
	}
	checked, err := s.askProvider(ctx, current, p.value)
	if err != nil {
		return fmt.Errorf("the provider cannot be asked who still has access: %w", err)
	}
	return s.renewLogins(ctx, current, checked)
}

// askProvider goes on while the server stops, since the provider may have replaced the refresh token.
// After a crash between its answer and the write, that one person has to log in again.
func (s *Service) askProvider(ctx context.Context, current *settings, was person) (person, error) {
	ctx = context.WithoutCancel(ctx)
	asking, cancel := withProviderClient(ctx)
	defer cancel()
	c, err := s.connect(asking, current.Provider)
	if err != nil {
		return was, err
	}
	who, refreshToken, failure := c.refresh(asking, was.Identity, was.RefreshToken, current.Roles.useGroups())
	isRefused := errors.Is(failure, errAccessEnded)
	checked, err := s.people().update(ctx, was.Key, func(p *person) {
		hasSignedInSince := !p.SignedInAt.Equal(was.SignedInAt) && p.RefreshToken != was.RefreshToken
		switch {
		case hasSignedInSince:
		case isRefused:
			p.RefreshToken = ""
			p.Refusals++
			p.RefusedLogins = slices.Clone(p.Logins)
		case failure == nil:
			p.RefreshToken = refreshToken
			p.Identity = who
			p.ConfirmedAt = s.ledger.Now()
		case refreshToken != "":
			p.RefreshToken = refreshToken
		}
	})
	if err != nil || isRefused {
		return checked, err
	}
	return checked, failure
}

// renewLogins brings the expiry of someone's tokens up to date, and forgets those that have ended for good.
func (s *Service) renewLogins(ctx context.Context, current *settings, p person) error {
	var ended []string
	for _, id := range p.Logins {
		token, err := s.ledger.Token(ctx, id)
		if errors.Is(err, record.ErrBadToken) || err == nil && s.isAbandoned(token) {
			ended = append(ended, id)
			continue
		}
		if err != nil {
			return err
		}
		if err := s.renewLogin(ctx, current, p, token); err != nil {
			return err
		}
	}
	if len(ended) == 0 {
		return nil
	}
	hasEnded := func(id string) bool { return slices.Contains(ended, id) }
	_, err := s.people().update(ctx, p.Key, func(p *person) {
		p.Logins = slices.DeleteFunc(p.Logins, hasEnded)
		p.RefusedLogins = slices.DeleteFunc(p.RefusedLogins, hasEnded)
	})
	return err
}

func (s *Service) isAbandoned(token record.TokenInfo) bool {
	since := s.ledger.Now().Add(-ledger.MaxUnused)
	return token.CreatedAt.Before(since) && token.UsedAt.Before(since)
}

func (s *Service) renewLogin(ctx context.Context, current *settings, p person, token record.TokenInfo) error {
	access, err := s.accessOf(ctx, current, p, token.Tenant, token.Owner, slices.Contains(p.RefusedLogins, token.ID))
	switch {
	case err != nil:
		return err
	case access.refusal != "" && access.refusal != token.Lapsed:
		return s.ledger.SuspendToken(ctx, token, access.refusal)
	case access.refusal == "" && !access.until.Equal(token.ExpiresAt):
		return s.ledger.RenewToken(ctx, token, access.until)
	}
	return nil
}
