package gateway

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source/modelapi"
)

// This file keeps each secret where it belongs. The provider never gets a deedlog token, and the
// caller never gets the server's key.

// keyHeaders are where the providers' clients put a key. Gemini's may also use the parameter keyParameter.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

const keyParameter = "key"

// tokenIn returns the deedlog token that stands in a key's place, or "".
func tokenIn(value string) string {
	words := strings.Fields(value)
	if len(words) == 0 {
		return ""
	}
	if last := words[len(words)-1]; format.IsToken(last) {
		return last
	}
	return ""
}

// TokenOf returns the caller's token, or "". Where the server holds the key, a client may well give the token as its key.
func TokenOf(in *http.Request) string {
	if own := strings.TrimSpace(in.Header.Get(api.HeaderToken)); own != "" {
		return own
	}
	for _, name := range keyHeaders {
		if token := tokenIn(in.Header.Get(name)); token != "" {
			return token
		}
	}
	return tokenIn(in.URL.Query().Get(keyParameter))
}

func isSubscription(header http.Header) bool {
	return strings.HasPrefix(header.Get("Authorization"), "Bearer sk-ant-oat") || header.Get("Chatgpt-Account-Id") != ""
}

// prepare leaves a request the headers and parameters that are for the provider.
func (x *Exchange) prepare(out *http.Request) {
	isForUs := func(key string) bool { return x.provider.Key != "" || tokenIn(key) != "" }
	usesAzuresHeader := out.Header.Get("Api-Key") != ""
	for name, values := range out.Header {
		isDroppedKey := slices.Contains(keyHeaders, name) && slices.ContainsFunc(values, isForUs)
		if isDroppedKey || strings.HasPrefix(name, "Deedlog-") {
			delete(out.Header, name)
		}
	}
	// Cookies are the console's. The transport asks for an encoding that it can undo.
	for _, name := range []string{"Cookie", "Accept-Encoding", "Expect", "X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		out.Header.Del(name)
	}
	parameters := slices.DeleteFunc(strings.Split(x.in.URL.RawQuery, "&"), func(parameter string) bool {
		values, _ := url.ParseQuery(parameter) // one that is ill formed is no key
		return slices.ContainsFunc(values[keyParameter], isForUs)
	})
	out.URL = x.provider.target(x.path)
	out.URL.RawQuery = strings.Join(parameters, "&")
	out.Host = ""

	switch key := x.provider.Key; {
	case key == "":
	case usesAzuresHeader:
		out.Header.Set("Api-Key", key)
	case x.route.API == modelapi.Messages:
		out.Header.Set("X-Api-Key", key)
	case x.route.API == modelapi.Gemini:
		out.Header.Set("X-Goog-Api-Key", key)
	default:
		out.Header.Set("Authorization", "Bearer "+key)
	}
}

// dropForeignHeaders removes what a client would take for this server's word. A client that followed
// a redirect would go round the gateway, and hand its token to another host.
func dropForeignHeaders(header http.Header) {
	for _, name := range []string{"Location", "Set-Cookie", "Alt-Svc", "Strict-Transport-Security"} {
		header.Del(name)
	}
}

// hideKey takes the server's key out of a refusal, since some providers quote it there.
func (x *Exchange) hideKey(response *http.Response) error {
	key := x.provider.Key
	if key == "" || response.StatusCode/100 == 2 {
		return nil
	}
	const longest = 1 << 20
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, longest))
	if err != nil {
		return err
	}
	stars := strings.Repeat("*", len(key)) // so the length stays true
	for _, values := range response.Header {
		for i := range values {
			values[i] = strings.ReplaceAll(values[i], key, stars)
		}
	}
	response.Body = readFrom(strings.NewReader(strings.ReplaceAll(string(body), key, stars)), response.Body)
	return nil
}
