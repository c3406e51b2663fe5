package api

// NewLogin begins a login. Its names are the terminal's own word, and are shown to whoever approves it.
type NewLogin struct {
	Account string `json:"account,omitzero"`
	Host    string `json:"host,omitzero"`
}

// A LoginKey names a login. Its code is for the person, and its secret stays with the terminal.
type LoginKey struct {
	Code   string `json:"code"`
	Secret string `json:"secret"`
}

// A Login is the reply to [NewLogin].
type Login struct {
	LoginKey
	// Console is the server's public address, if it knows that.
	Console string `json:"console,omitzero"`
}

// JobLogin trades the OIDC token of a CI job.
type JobLogin struct {
	IDToken string `json:"id_token"`
}

// A LoginResult has no token while its login waits for approval.
type LoginResult struct {
	Token *Token `json:"token,omitzero"`
	// Renews says that the server renews the token while its owner has access.
	Renews bool `json:"renews,omitzero"`
}
