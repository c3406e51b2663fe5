package signin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server/console/page"
)

// A grant gives a role in one tenant to some groups and some people.
type grant struct {
	Role   string   `toml:"role"`
	Tenant string   `toml:"tenant"`
	Groups []string `toml:"groups"`
	People []string `toml:"people"`
}

func (g *grant) prepare() error {
	if page.RoleNamed(g.Role) == page.Nobody {
		return fmt.Errorf("%.40q is not a role: use member, reviewer, investigator or admin", g.Role)
	}
	for i, name := range g.People {
		if strings.ContainsAny(name, "*,") || strings.HasPrefix(name, "@") {
			return fmt.Errorf("%.80q is not one person's name; for many people, use groups", name)
		}
		g.People[i] = plainName(name)
	}
	if slices.Contains(g.People, "") || slices.Contains(g.Groups, "") {
		return errors.New("a name is empty")
	}
	g.Tenant = cmp.Or(g.Tenant, defaultTenant)
	return format.CheckName("tenant", g.Tenant)
}

// plainName lowers only the letters of ASCII. Unicode's rules would make one name of two, as with the sign for kelvins and k.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, strings.TrimSpace(name))
}

func (g grant) covers(who identity) bool {
	isListed := slices.Contains(g.People, who.Name)
	isInGroup := slices.ContainsFunc(g.Groups, func(group string) bool { return slices.Contains(who.Groups, group) })
	return isListed || isInGroup
}

// roles are the grants, in the order of the file.
type roles []grant

// in returns the highest role that someone has in a tenant.
func (r roles) in(tenant string, who identity) page.Role {
	highest := page.Nobody
	for _, g := range r {
		if g.Tenant == tenant && g.covers(who) {
			highest = max(highest, page.RoleNamed(g.Role))
		}
	}
	return highest
}

// firstTenant returns the first tenant in which someone has a role, or "".
func (r roles) firstTenant(who identity) string {
	for _, g := range r {
		if g.covers(who) {
			return g.Tenant
		}
	}
	return ""
}

func (r roles) useGroups() bool {
	return slices.ContainsFunc(r, func(g grant) bool { return len(g.Groups) > 0 })
}

// roleOf returns the role of someone whom a provider has named, which may no longer be the file's provider.
func (s *settings) roleOf(who identity, tenant string) page.Role {
	if !s.hasProviderOf(who) || who.Name == "" {
		return page.Nobody
	}
	return s.Roles.in(tenant, who)
}

func (s *settings) hasProviderOf(who identity) bool {
	return s.Provider != nil && s.Provider.Issuer == who.Issuer
}
