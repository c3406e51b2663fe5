package record

// WorkspaceOptions says who works in a workspace. The zero value is valid.
type WorkspaceOptions struct {
	// Actor, ActorKind and Session are permanent and in clear.
	Actor     string // by default "sdk"
	ActorKind string // by default "agent"
	Session   string // optional
	// User and Host are optional, and go into the meta.
	User, Host string
}
