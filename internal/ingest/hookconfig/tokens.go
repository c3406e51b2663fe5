package hookconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// TokenEdits returns the changes that bring the copies of a token in the user's settings up to date. It leaves alone
// the settings of hooks that do not read their token from tokenFile, and any file that cannot be read.
func (a Agent) TokenEdits(server, tokenFile, token string) (edits []Edit) {
	path, err := a.Path(User)
	if err != nil || a.commands == nil {
		return nil
	}
	file, err := Load(path)
	if err != nil {
		return nil
	}
	readsIt := func(h Installed) bool { return slices.Contains(h.Argv, tokenFile) }
	if !slices.ContainsFunc(file.Installed(a), readsIt) {
		return nil
	}
	gateway, _ := file.Gateway()
	logsToken, _ := strings.CutPrefix(file.variables()[logsHeaders], tokenHeader)
	edits = append(edits, file.Edit().withToken(token, gateway.tokenFor(server), logsToken))

	for _, path := range a.TOMLBeside(Place{User, path}) {
		config, err := LoadTOML(path)
		if err != nil {
			continue
		}
		gateway, _ := config.Gateway()
		_, logsToken, _ := config.LogExporter()
		edits = append(edits, config.Edit().withToken(token, gateway.tokenFor(server), logsToken))
	}
	return edits
}

// tokenFor returns the token unless it is for another server.
func (g Gateway) tokenFor(server string) string {
	if g.Server != server {
		return ""
	}
	return g.Token
}

// withToken replaces old tokens, of which some may be empty. A token needs no escapes in JSON or in TOML.
func (e Edit) withToken(token string, old ...string) Edit {
	e.recoded = false
	for _, stale := range old {
		if format.IsToken(stale) && stale != token {
			e.after = bytes.ReplaceAll(e.after, []byte(stale), []byte(token))
			e.Readers = OnlyOwner
		}
	}
	return e
}
