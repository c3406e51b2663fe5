package hookconfig

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
)

// This file points Codex at a gateway. That takes a provider of its own, since the built-in one can be given no headers.

const (
	ourProvider = "deedlog"
	providerKey = "model_provider"
	providers   = "model_providers"
	// keyVariable is where other programs look for OpenAI's key. Codex does so only if a provider names it.
	keyVariable = "OPENAI_API_KEY"
)

// loginKeys are the settings by which a provider finds its key.
var loginKeys = []string{"env_key", "env_key_instructions", "experimental_bearer_token", "auth", "requires_openai_auth"}

// keptKeys are the other settings of the user's own provider that deedlog's takes over.
var keptKeys = []string{
	"http_headers", "env_http_headers", "query_params", "request_max_retries", "stream_max_retries", "stream_idle_timeout_ms",
}

// gatewayOf reads a provider's settings.
func gatewayOf(provider any) Gateway {
	url, _ := lookUp(provider, "base_url").(string)
	g := gatewayAt(url)
	g.Token, _ = lookUp(provider, "http_headers", api.HeaderToken).(string)
	g.Host, _ = lookUp(provider, "http_headers", api.HeaderHost).(string)
	return g
}

// Gateway returns what deedlog has put into the file. That has no name if the base URL has been changed since.
func (t *TOML) Gateway() (g Gateway, isInstalled bool) {
	if !t.isOurs(ourProvider) {
		return Gateway{}, false
	}
	provider := t.get(providers, ourProvider)
	g = gatewayOf(provider)
	hasLogin := slices.ContainsFunc(loginKeys, func(key string) bool { return lookUp(provider, key) != nil })
	g.NeedsNoKey = !hasLogin || g.Token == ""
	return g, true
}

// UseGateway points Codex at a gateway, after [TOML.DropOurs]. It says which of the user's own settings it has set aside.
func (t *TOML) UseGateway(g Gateway) (setAside []string, err error) {
	if t.get(providers, ourProvider) != nil {
		return nil, fmt.Errorf("%s has a provider of your own named %s; rename or remove it", t.Path, ourProvider)
	}
	ownName, hasOwn := t.get(providerKey).(string)
	switch {
	case hasOwn && ownName != "openai":
		setAside = []string{providerKey}
	case t.get("openai_base_url") != nil:
		setAside = []string{"openai_base_url"}
	}
	own, _ := t.get(providers, ownName).(table)
	provider := only(own, keptKeys)
	maps.Copy(provider, t.login(g, own))
	headers := table{}
	if ownHeaders, isTable := provider["http_headers"].(table); isTable {
		maps.Copy(headers, ownHeaders)
	}
	maps.DeleteFunc(headers, func(name string, _ any) bool { return strings.EqualFold(name, api.HeaderToken) })
	for _, header := range g.headers() {
		headers[header[0]] = header[1]
	}
	maps.Copy(provider, table{
		"name": "deedlog gateway", "base_url": g.URL() + "/v1", "wire_api": "responses", "supports_websockets": false,
		"http_headers": headers,
	})
	if err := t.add(providers, ourProvider, tomlValue(provider)); err != nil {
		return nil, err
	}
	return setAside, t.override(providerKey, ourProvider)
}

// login returns the settings by which Codex finds the key that it has used so far. own may be nil.
func (t *TOML) login(g Gateway, own table) table {
	switch {
	case g.Helper != nil:
		return table{"auth": table{"command": g.Helper[0], "args": g.Helper[1:]}}
	case g.NeedsNoKey:
		return nil
	case own != nil:
		// A provider with no login has its key in a header, or needs none. Saying so tells it from one that counts on the server.
		login := table{"requires_openai_auth": false}
		maps.Copy(login, only(own, loginKeys))
		return login
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(t.Path), "auth.json"))
	hasLoggedIn := err == nil || t.get("cli_auth_credentials_store") != nil
	// A later install may run in a shell that lacks the variable.
	usedVariable := lookUp(t.loaded, providers, ourProvider, "env_key") == keyVariable
	if !hasLoggedIn && (usedVariable || os.Getenv(keyVariable) != "") {
		return table{"env_key": keyVariable}
	}
	return table{"requires_openai_auth": true}
}

func only(settings table, keys []string) table {
	some := table{}
	for _, key := range keys {
		if value, isSet := settings[key]; isSet {
			some[key] = value
		}
	}
	return some
}

// CodexRoute returns where Codex's model calls go. Later files outrank earlier ones.
func CodexRoute(files ...*TOML) Route {
	var r Route
	name, namedIn := "openai", ""
	for _, t := range files {
		if _, isInstalled := t.Gateway(); isInstalled {
			r.InstalledIn = t.Path
		}
		if chosen, isSet := t.get(providerKey).(string); isSet {
			name, namedIn = chosen, t.Path
		}
	}
	for _, t := range files {
		ours, isInstalled := t.Gateway()
		builtInURL, _ := t.get("openai_base_url").(string)
		switch {
		case name == ourProvider && isInstalled:
			r.Gateway = ours
		case name == "openai" && builtInURL != "":
			r.Gateway = gatewayAt(builtInURL)
		case t.get(providers, name, "base_url") != nil:
			r.Gateway = gatewayOf(t.get(providers, name))
		}
	}
	switch {
	case r.InstalledIn == "":
	case namedIn == "":
		r.Override = r.InstalledIn + " no longer sets " + providerKey
	case name != ourProvider:
		r.Override = fmt.Sprintf("%s sets %s to %q", namedIn, providerKey, name)
	case r.Name == "":
		r.Override = "the base_url of the provider " + ourProvider + " has been changed"
		r.LeaksToken = true
	}
	return r
}
