package signin

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertoml"
)

// settings are one state of the sign-in file.
type settings struct {
	Provider     *provider    `toml:"provider"`
	Roles        roles        `toml:"role"`
	GitHub       gitHub       `toml:"github"`
	Repositories []repository `toml:"repository"`
}

const defaultTenant = "default"

// parseSettings reads one table of a file, or all of it for "". It takes a relative path to be within folder.
func parseSettings(text []byte, table, folder string) (s *settings, err error) {
	s = new(settings)
	if table == "" {
		err = usertoml.Decode(text, s)
	} else {
		err = usertoml.DecodeTable(text, table, s)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Provider == nil && len(s.Roles) > 0:
		return nil, errors.New("[[role]] is for those who sign in through a provider, and there is no [provider]")
	case s.Provider == nil && len(s.Repositories) == 0 && s.GitHub.Issuer == "":
		return nil, errors.New("it has neither a [provider] nor a [[repository]]")
	}
	if s.Provider != nil {
		if err := s.Provider.prepare(folder); err != nil {
			return nil, fmt.Errorf("in [provider], %w", err)
		}
	}
	for i := range s.Roles {
		if err := s.Roles[i].prepare(); err != nil {
			return nil, fmt.Errorf("in [[role]] number %d, %w", i+1, err)
		}
	}
	if err := s.GitHub.prepare(); err != nil {
		return nil, fmt.Errorf("in [github], %w", err)
	}
	for i := range s.Repositories {
		if err := s.Repositories[i].prepare(s.Repositories[:i]); err != nil {
			return nil, fmt.Errorf("in [[repository]] number %d, %w", i+1, err)
		}
	}
	return s, nil
}

func (p *provider) prepare(folder string) (err error) {
	if err := checkIssuer(p.Issuer); err != nil {
		return err
	}
	if p.ClientID == "" {
		return errors.New("client_id is missing")
	}
	p.GroupsClaim = cmp.Or(p.GroupsClaim, "groups")
	p.Recheck = cmp.Or(p.Recheck, defaultRecheck)
	if p.Recheck < time.Second || p.Recheck > 24*time.Hour {
		return errors.New(`recheck must be from "1s" to "24h"`)
	}
	if p.Title == "" {
		address, _ := url.Parse(p.Issuer) // it has been checked
		p.Title = address.Hostname()
	}
	p.secret, err = p.readSecret(folder)
	return err
}

// readSecret returns "" for a public client, which has none.
func (p *provider) readSecret(folder string) (string, error) {
	var secret string
	switch {
	case p.Secret != "":
		return "", errors.New("the secret does not belong in this file; use client_secret_file or client_secret_env")
	case p.SecretFile != "" && p.SecretEnv != "":
		return "", errors.New("give client_secret_file or client_secret_env, and not both")
	case p.SecretFile != "":
		path := p.SecretFile
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		text, err := readSmall(path)
		if err != nil {
			return "", fmt.Errorf("client_secret_file cannot be read: %w", err)
		}
		secret = string(text)
	case p.SecretEnv != "":
		secret = os.Getenv(p.SecretEnv)
	default:
		return "", nil
	}
	secret = strings.TrimSpace(secret)
	if secret == "" {
		return "", errors.New("the file or the variable that should hold the client's secret is empty")
	}
	return secret, nil
}

func checkIssuer(issuer string) error {
	address, err := ParseURL(issuer)
	switch {
	case err != nil, outbound.CrossesNetworkInClear(address):
		return errors.New("issuer must be an https:// URL with no query")
	case strings.Contains(address.Path, "/.well-known/openid-configuration"):
		return errors.New("issuer must end before /.well-known/openid-configuration")
	}
	return nil
}

func (g *gitHub) prepare() error {
	g.Issuer = cmp.Or(g.Issuer, "https://token.actions.githubusercontent.com")
	g.Lifetime = cmp.Or(g.Lifetime, 6*time.Hour) // as long as a job on GitHub's own runners can last
	if g.Lifetime < time.Second || g.Lifetime > 24*time.Hour {
		return errors.New(`lifetime must be from "1s" to "24h"`)
	}
	return checkIssuer(g.Issuer)
}

func (r *repository) prepare(earlier []repository) error {
	if r.ID == "" {
		return errors.New("id is missing; it is the number that `gh api repos/OWNER/NAME --jq .id` prints")
	}
	for _, other := range earlier {
		if other.ID == r.ID {
			return fmt.Errorf("the id %s is listed again", r.ID)
		}
	}
	r.Name = cmp.Or(strings.TrimSpace(r.Name), "github:"+string(r.ID))
	r.Tenant = cmp.Or(r.Tenant, defaultTenant)
	if err := format.CheckField("name", r.Name); err != nil {
		return err
	}
	return format.CheckName("tenant", r.Tenant)
}

// A gitHubID is a number, which a file may have with quotes or without.
type gitHubID string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *gitHubID) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || number == 0 {
		return errors.New("an id is a number, and not a name, which can pass to someone else")
	}
	*id = gitHubID(strconv.FormatUint(number, 10))
	return nil
}
