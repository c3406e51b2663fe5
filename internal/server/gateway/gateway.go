// Package gateway relays model APIs, and records what passes as a second witness to each tool call.
// docs/reference/gateway.md has the rules.
//
// One exchange goes like this:
//
//	client                     gateway                                provider
//	request ---------------->  the request, unchanged --------------->
//	                           the results that are new: recorded meanwhile
//	        <----------------  text, as it comes <--------------------
//	        <----------------  a tool call's end, once recorded <-----
//	        <----------------  the reply's end, once recorded <-------
//
// The package modelapi reads the bodies. The server authenticates the caller and bounds the memory.
package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Prefix starts the path of every request to a gateway.
const Prefix = "/gateway/"

// A Provider is a model API that the operator has named.
type Provider struct {
	Name string
	URL  *url.URL
	// Key, if set, is sent in place of the callers' own.
	Key string
}

// ParseProvider reads NAME=URL. Its errors do not quote the URL, which may hold a key.
func ParseProvider(text string) (Provider, error) {
	name, address, _ := strings.Cut(text, "=")
	if !regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`).MatchString(name) {
		return Provider{}, errors.New("it must be NAME=URL, with a name of letters, digits and hyphens, " +
			"as in anthropic=https://api.anthropic.com")
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return Provider{}, fmt.Errorf("the URL of %s must start with https:// or http://, and name a host", name)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return Provider{}, fmt.Errorf("the URL of %s must have no login and no query", name)
	}
	return Provider{Name: name, URL: u.JoinPath()}, nil
}

// target returns the URL for a path below the provider's. Clients differ on whether the version is part of the base URL.
func (p Provider) target(path string) *url.URL {
	base := strings.TrimSuffix(p.URL.Path, "/")
	version, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if strings.HasPrefix(version, "v1") {
		base = strings.TrimSuffix(base, "/"+version)
	}
	return &url.URL{Scheme: p.URL.Scheme, Host: p.URL.Host, Path: base + path}
}

// A Gateway relays to its providers, and to nothing else.
type Gateway struct {
	providers []Provider
	transport *http.Transport
}

// New returns a gateway, which must be closed. Without providers it refuses every request.
func New(providers []Provider) *Gateway {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = 0
	transport.MaxIdleConnsPerHost = 128
	return &Gateway{providers, transport}
}

// Close ends the connections that wait for a further request.
func (g *Gateway) Close() { g.transport.CloseIdleConnections() }

// Describe says what a caller may know of the providers.
func (g *Gateway) Describe() (all []record.Gateway) {
	for _, p := range g.providers {
		all = append(all, record.Gateway{Name: p.Name, HoldsKey: p.Key != ""})
	}
	return all
}

// split returns the provider's name in a request's path, and the rest.
func split(in *http.Request) (name, path string) {
	name, path, _ = strings.Cut(strings.TrimPrefix(in.URL.Path, Prefix), "/")
	return name, "/" + path
}

// RouteOf tells which API a request speaks.
func RouteOf(in *http.Request) modelapi.Route {
	_, path := split(in)
	return modelapi.RouteOf(in.Method, path, in.Header)
}

// Open returns the exchange for a request, unless that is for no provider or could bring a tool call unseen.
func (g *Gateway) Open(in *http.Request) (*Exchange, error) {
	name, path := split(in)
	i := slices.IndexFunc(g.providers, func(p Provider) bool { return p.Name == name })
	if i < 0 {
		return nil, errkind.NotFound.Errorf("this server has no gateway %.70q; %s", name, g.choices())
	}
	x := &Exchange{provider: g.providers[i], path: path, route: RouteOf(in), in: in, transport: g.transport}
	if x.route.Purpose == modelapi.Unknown {
		return nil, errkind.NotFound.Errorf("the gateway does not relay %.12s %.80q, since it could not record the tool calls "+
			"that this may bring. It relays model calls, embeddings, counts of tokens and lists of models", in.Method, path)
	}
	if asksForOtherForm(in.URL.Query()) {
		return nil, errkind.Invalid.Errorf("the gateway reads replies only as JSON, so the parameter alt must be json or sse")
	}
	if x.provider.Key == "" && isSubscription(in.Header) {
		return nil, errkind.Forbidden.Errorf("the gateway relays API keys, and not the login of a subscription")
	}
	return x, nil
}

// asksForOtherForm is for Google's APIs, which can also answer in protobuf.
func asksForOtherForm(query url.Values) bool {
	return slices.ContainsFunc(slices.Concat(query["alt"], query["$alt"]), func(alt string) bool {
		form, _, _ := strings.Cut(alt, ";")
		return form != "json" && form != "sse"
	})
}

func (g *Gateway) choices() string {
	var names []string
	for _, p := range g.providers {
		names = append(names, p.Name)
	}
	if names == nil {
		return "its operator adds one with `deedlog serve --gateway NAME=URL`"
	}
	return "it has " + strings.Join(names, ", ")
}
