package hookconfig

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
)

// This file points Claude Code at a gateway. It uses the "env" of the settings, which counts even under --bare.
//
// JSON has no comments, so what deedlog must know to undo its change stands in variables that Claude Code ignores.

const (
	baseURL       = "ANTHROPIC_BASE_URL"
	customHeaders = "ANTHROPIC_CUSTOM_HEADERS"
	authToken     = "ANTHROPIC_AUTH_TOKEN" //nolint:gosec // a variable's name
	keyHelper     = "apiKeyHelper"

	// These keep the user's own values.
	savedBaseURL   = "DEEDLOG_SAVED_BASE_URL"
	savedKeyHelper = "DEEDLOG_SAVED_KEY_HELPER"
	// copiedHeaders names the headers that came from the environment, which the settings would otherwise hide.
	copiedHeaders = "DEEDLOG_COPIED_HEADERS"
)

// otherProviders are the switches with which Claude Code does not use baseURL.
var otherProviders = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
}

// headerLines is the value of customHeaders, which has a line "Name: value" for each header.
type headerLines []string

func headerLinesOf(value string) headerLines {
	return strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
}

func headerIn(line string) (name, value string) {
	name, value, _ = strings.Cut(line, ":")
	return strings.TrimSpace(name), strings.TrimSpace(value)
}

func (lines headerLines) get(wanted string) string {
	for _, line := range lines {
		if name, value := headerIn(line); strings.EqualFold(name, wanted) {
			return value
		}
	}
	return ""
}

// without leaves out deedlog's headers, and the named ones.
func (lines headerLines) without(names ...string) headerLines {
	names = append(names, api.HeaderHooks, api.HeaderHost, api.HeaderToken)
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		name, _ := headerIn(line)
		return slices.ContainsFunc(names, func(dropped string) bool { return strings.EqualFold(name, dropped) })
	})
}

func (lines headerLines) areOurs() bool { return lines.get(api.HeaderHooks) == hooksInstalled }

func (f *File) keyHelper() string {
	if helper := member(f.root(), keyHelper); helper != nil {
		return textOf(*helper)
	}
	return ""
}

func (f *File) hasOurKeyHelper() bool {
	return strings.Contains(f.keyHelper(), " token header --plain ")
}

// Gateway returns what deedlog has put into the file. That has no name if the base URL has been changed since.
func (f *File) Gateway() (g Gateway, isInstalled bool) {
	variables := f.variables()
	headers := headerLinesOf(variables[customHeaders])
	if !headers.areOurs() {
		return Gateway{}, false
	}
	g = gatewayAt(variables[baseURL])
	g.Token = headers.get(api.HeaderToken)
	g.Host = headers.get(api.HeaderHost)
	g.NeedsNoKey = format.IsToken(variables[authToken]) || f.hasOurKeyHelper()
	return g, true
}

// UseGateway points Claude Code at a gateway. It says which of the user's own settings it has set aside.
func (f *File) UseGateway(a Agent, g Gateway) (setAside []string, err error) {
	old, wasInstalled := f.Gateway()
	variables := f.variables()
	env, ok := f.layout.ensure(f.root(), 0, "env", new(hujson.Object)).(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf(`%s cannot be used: its "env" is not an object`, f.Path)
	}
	ownURL, hasURL := variables[baseURL]
	if hasURL && old.Name == "" && gatewayAt(ownURL).Server != g.Server {
		f.set(env, 1, savedBaseURL, ownURL)
		setAside = append(setAside, baseURL)
	}
	f.set(env, 1, baseURL, g.URL())

	ownHeaders, hasHeaders := variables[customHeaders]
	headers := headerLinesOf(ownHeaders).without()
	if !hasHeaders && g.Helper == nil {
		headers = f.copyInheritedHeaders(env)
	}
	for _, header := range g.headers() {
		headers = append(headers, header[0]+": "+header[1])
	}
	f.set(env, 1, customHeaders, strings.Join(headers, "\n"))

	if g.Helper != nil {
		if f.keyHelper() != "" && !f.hasOurKeyHelper() {
			f.set(env, 1, savedKeyHelper, f.keyHelper())
			setAside = append(setAside, keyHelper)
		}
		f.set(f.root(), 0, keyHelper, a.commandLine(g.Helper))
		return setAside, nil
	}
	// Claude Code does not start without a key. One of the user's own does as well, since the server replaces it.
	key := variables[authToken]
	switch {
	case g.NeedsNoKey && (key == "" || format.IsToken(key)):
		f.set(env, 1, authToken, g.Token)
	case wasInstalled && format.IsToken(key):
		f.dropVariables(authToken)
	}
	return setAside, nil
}

// copyInheritedHeaders returns the user's own headers in this process's environment, and notes their names.
func (f *File) copyInheritedHeaders(env *hujson.Object) headerLines {
	headers := headerLinesOf(os.Getenv(customHeaders)).without()
	var names []string
	for _, line := range headers {
		name, _ := headerIn(line)
		names = append(names, name)
	}
	if names != nil {
		f.set(env, 1, copiedHeaders, strings.Join(names, ","))
	}
	return headers
}

// DropGateway undoes [File.UseGateway], and puts the user's own values back.
func (f *File) DropGateway() {
	g, isInstalled := f.Gateway()
	if !isInstalled {
		return
	}
	variables := f.variables()
	env := valueOf(member(f.root(), "env")).(*hujson.Object) // it has the headers
	dropped := []string{savedBaseURL, savedKeyHelper, copiedHeaders}

	ownURL, isSaved := variables[savedBaseURL]
	switch {
	case g.Name == "": // the user has set another since
	case isSaved:
		f.set(env, 1, baseURL, ownURL)
	default:
		dropped = append(dropped, baseURL)
	}
	if own := headerLinesOf(variables[customHeaders]).without(strings.Split(variables[copiedHeaders], ",")...); len(own) > 0 {
		f.set(env, 1, customHeaders, strings.Join(own, "\n"))
	} else {
		dropped = append(dropped, customHeaders)
	}
	if format.IsToken(variables[authToken]) {
		dropped = append(dropped, authToken)
	}
	switch {
	case !f.hasOurKeyHelper():
	case variables[savedKeyHelper] != "":
		f.set(f.root(), 0, keyHelper, variables[savedKeyHelper])
	default:
		dropped = append(dropped, keyHelper)
	}
	f.dropVariables(dropped...)
}

// InheritedBaseURL names the variable if this process has a base URL that is no gateway's, or is "". Settings outrank it.
func InheritedBaseURL() string {
	if own := os.Getenv(baseURL); own != "" && gatewayAt(own).Name == "" {
		return baseURL
	}
	return ""
}

// ClaudeRoute returns where Claude Code's model calls go. Later files outrank earlier ones.
func ClaudeRoute(files ...*File) Route {
	env := EnvironmentOf(files...)
	headers := headerLinesOf(env[customHeaders].Value)
	r := Route{Gateway: gatewayAt(env[baseURL].Value)}
	r.Host = headers.get(api.HeaderHost)
	r.Token = headers.get(api.HeaderToken)
	if key := cmp.Or(env[authToken].Value, env["ANTHROPIC_API_KEY"].Value); format.IsToken(key) {
		r.Token = cmp.Or(r.Token, key)
		r.NeedsNoKey = true
	}
	var installed Gateway
	for _, f := range files {
		if g, isInstalled := f.Gateway(); isInstalled {
			installed, r.InstalledIn = g, f.Path
		}
	}
	r.NeedsNoKey = r.NeedsNoKey || installed.NeedsNoKey

	switch other := slices.IndexFunc(otherProviders, env.IsOn); {
	case other >= 0:
		r.Override = env.Says(otherProviders[other])
		r.Gateway = Gateway{}
	case env["ANTHROPIC_UNIX_SOCKET"].Value != "":
		r.Override = env.Says("ANTHROPIC_UNIX_SOCKET")
		r.Gateway = Gateway{}
	case r.InstalledIn == "":
	case env[baseURL].Where == "":
		r.Override = r.InstalledIn + " no longer sets " + baseURL
		r.LeaksToken = r.Token != "" || r.NeedsNoKey
	case r.Name == "" || r.Server != installed.Server:
		r.Override = env.Says(baseURL) + " to another URL"
		r.LeaksToken = r.Token != "" || r.NeedsNoKey
	case !headers.areOurs():
		r.Override = env.Says(customHeaders) + " without deedlog's headers"
	}
	return r
}
