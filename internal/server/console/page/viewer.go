package page

import "slices"

// A Role says what someone may see and do. Each role includes those before it.
type Role int

// The roles.
const (
	Nobody       Role = iota // sees nothing
	Member                   // sees their own sessions
	Reviewer                 // sees everyone's metadata, reviews findings and gets evidence
	Investigator             // also opens content
	Admin                    // also manages tokens, holds and erasures
)

var roleNames = []string{"none", "member", "reviewer", "investigator", "admin"}

func (r Role) String() string { return roleNames[r] }

// RoleNamed returns the role with this name, or else Nobody.
func RoleNamed(name string) Role { return Role(max(slices.Index(roleNames, name), 0)) }

// A Viewer is who looks at a page. The zero Viewer has not signed in.
type Viewer struct {
	Name   string
	Tenant string
	Role   Role
	// ReadOnly is set for someone who may change nothing, whatever their role.
	ReadOnly bool
	// Token is the id of the token with which they signed in, if they did so.
	Token string
}

// Is reports whether the viewer has at least the role with this name. It is for templates.
func (v Viewer) Is(role string) bool {
	least := RoleNamed(role)
	return least != Nobody && v.Role >= least
}
