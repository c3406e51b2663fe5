package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

const signInFile = `
[provider]
issuer = %q
title = "Acme ID"
client_id = "deedlog"
client_secret_env = "CLIENT_SECRET"
recheck = "1s"

[[role]]
role = "member"
groups = ["ana"]
`

func hostForSignIn(t *testing.T) testhost.Host {
	h := testhost.New(t, "CLIENT_SECRET=hush")
	h.OK("init")
	return h
}

// pressAtProvider sends a form of the provider's own pages, which are not ours to check.
func pressAtProvider(t *testing.T, tab *browser.Tab, login, nextPageShows string) {
	tab.Eval(fmt.Sprintf(`document.querySelectorAll("[name=login], [name=password]").forEach((field) => field.value = %q)`, login))
	tab.Submit()
	Has(t, tab.Text(), nextPageShows)
}

// runInstalledHook runs the command that `hook install` has written for a tool call.
func runInstalledHook(laptop testhost.Host, id string) testhost.Result {
	var settings struct {
		Hooks map[string][]struct {
			Hooks []struct {
				Command string `json:"command"`
			} `json:"hooks"`
		} `json:"hooks"`
	}
	OK(laptop.T, json.Unmarshal([]byte(laptop.Read(".claude/settings.json")), &settings))
	payload := `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"` + id + `","tool_input":{"command":"ls"}}`
	return laptop.Finish(laptop.Feed(payload).Command("sh", "-c", settings.Hooks["PreToolUse"][0].Hooks[0].Command))
}

func TestADeveloperEnrolsThroughAProviderThatIsNotOurs(t *testing.T) {
	NotQuick(t, "it starts a browser and a provider")
	address := "127.0.0.1:" + FreePorts(1)[0]
	issuer := services.OIDCProvider(t, "http://"+address+"/sign-in-callback")
	h, laptop, tab := hostForSignIn(t), testhost.New(t), browser.Start(t)
	server := h.Serve("--listen", address, "--sign-in", h.Write("sign-in.toml", fmt.Sprintf(signInFile, issuer))).URL

	login := laptop.Start(laptop.Deedlog("login", server, "--no-open"))
	tab.Visit(login.URL)
	tab.Audit("sign-in-provider")
	tab.Follow("Sign in with Acme ID")
	pressAtProvider(t, tab, "ana@example.com", "Authorize")
	pressAtProvider(t, tab, "", "whether you still have access")
	tab.Audit("login-consent")
	tab.Follow("Continue with Acme ID")
	pressAtProvider(t, tab, "", "record steps as ana@example.com")
	_, code, _ := strings.Cut(login.URL, "code=")
	Has(t, login.Log(), code)
	tab.Shows(code, "while you have access")
	tab.Audit("login")
	tab.Follow("Approve")
	tab.Audit("login-approved")
	OK(t, login.Wait())

	laptop.OK("hook", "install")
	askProvider := func(path string, body []byte) string {
		return string(Must(Must(outbound.New(issuer, 0)).Do(t.Context(), path, "text/plain", body)).Body)
	}
	Eventually(t, "the server has used several refresh tokens in turn", func() bool {
		return Must(strconv.Atoi(askProvider("refreshes", nil))) >= 3
	})
	Equal(t, runInstalledHook(laptop, "first").Code, 0, "the code of the hook")
	who := testhost.Listed[record.Call](h, "calls")[0].Who
	Equal(t, fmt.Sprint(who.Person, " ", who.PersonProven), "ana@example.com true", "whose the call is")

	askProvider("leave/ana@example.com", []byte{})
	Eventually(t, "her token lapses", func() bool { return strings.Contains(laptop.Run("doctor").Stdout, "the provider has ended") })
	runInstalledHook(laptop, "second").Says(t, 2, "Run `deedlog login`")
	tab.Visit(server + "/login")
	tab.Shows("Sign in to deedlog")

	tab = browser.Start(t)
	tab.Visit(server + "/sign-in")
	tab.Follow("Sign in with Acme ID")
	pressAtProvider(t, tab, "eve@example.com", "Authorize")
	pressAtProvider(t, tab, "", "You are eve@example.com, and have no role here")
	tab.Toggle("Use a token instead")
	tab.Audit("sign-in-no-role")
}

func TestATeamWithNoProviderSignsInWithTokens(t *testing.T) {
	NotQuick(t, "it starts a browser")
	h, laptop, tab := hostForSignIn(t), testhost.New(t), browser.Start(t)
	server := h.Serve().URL
	tab.Visit(server + "/login")
	tab.Audit("sign-in-token")
	tab.Fill("Token", h.Token())
	Equal(t, tab.Follow("Sign in"), http.StatusForbidden, "the status for a write token")
	tab.Audit("sign-in-refused")
	tab.Fill("Token", h.Token("--owner", "bo@example.com", "--role", "member"))
	tab.Follow("Sign in")
	Equal(t, tab.Eval("document.cookie"), "", "the cookies that a script sees")
	tab.Audit("login-code")

	login := laptop.Start(laptop.Deedlog("login", server, "--no-open"))
	_, code, _ := strings.Cut(login.URL, "code=")
	tab.Fill("Code", strings.ToLower(code))
	tab.Follow("Continue")
	tab.Follow("Deny")
	tab.Audit("login-denied")
	Refused(t, login.Wait(), "exit status 1")
	Has(t, login.Log(), "denied in the browser")
	tab.Follow("Sign out")
	tab.Visit(server + "/login")
	tab.Shows("Sign in to deedlog")
}
