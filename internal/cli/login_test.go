package cli

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/record"
)

// logIn runs `deedlog login`, approves it as the holder of a token, and returns what it has said.
func (h host) logIn(server, token string) string {
	login := h.Start(h.Deedlog("login", server+"/", "--no-open"))
	h.send(h.signedIn(server, token), login.URL, url.Values{"decision": {"approve"}})
	OK(h.T, login.Wait())
	return login.Log()
}

func (h host) signedIn(server, token string) (browser *http.Client) {
	browser = &http.Client{Jar: Must(cookiejar.New(nil))}
	h.send(browser, server+"/sign-in", url.Values{"token": {token}})
	return browser
}

// send posts a form to the console. Without one it gets the page.
func (h host) send(browser *http.Client, address string, form url.Values) {
	method := http.MethodPost
	if form == nil {
		method = http.MethodGet
	}
	request := Must(http.NewRequestWithContext(h.T.Context(), method, address, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := browser.Do(request)
	OK(h.T, err)
	defer reply.Body.Close()
	Equal(h.T, reply.StatusCode, http.StatusOK, "the status of "+address)
}

func TestNoStepIsLostWhenATokenLapses(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"--spool"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			t.Parallel()
			h, dev := newHost(t), laptop(t)
			server := h.Serve().URL
			hook := append([]string{"hook", "claude", "--server", server}, flags...)
			expiring := dev.With("DEEDLOG_TOKEN=" + h.Token("--owner", "ana", "--expires", "3s"))
			Eventually(t, "the token lapses", func() bool { return strings.Contains(h.OK("token", "list"), "lapsed, because") })

			expiring.Feed(fmt.Sprintf(remoteCall, "blocked")).Says(2, "because it has reached its expiry Get a new one with `deedlog login`", hook...)
			expiring.Feed(fmt.Sprintf(remoteCall, "ran")).Says(1, "this step is kept on this host", append(hook, "--fail-open")...)
			result := strings.Replace(fmt.Sprintf(remoteCall, "ran"), "PreToolUse", "PostToolUse", 1)
			expiring.Feed(result).Says(1, "this step is kept on this host", hook...)
			Has(t, expiring.Run("doctor", "--server", server).Stdout, "because it has reached its expiry")

			Equal(t, strings.Contains(dev.logIn(server, h.Token("--owner", "bo", "--role", "member")), "Sent"), false, "they are sent in another's name")
			Has(t, dev.logIn(server, h.Token("--owner", "ana", "--role", "member")), "Sent 2 steps")
			calls := listed[record.Call](h, "calls", "--grep", "make hush")
			Equal(t, len(calls), 1, "the calls")
			Equal(t, fmt.Sprint(calls[0].CallID, " ", calls[0].Outcome, " ", calls[0].Person), "ran ok ana", "the call")

			expiring.Feed(`{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"go on"}`).Says(1, "is kept", hook...)
			dev.Feed(`{"session_id":"next","hook_event_name":"SessionStart","source":"startup"}`).OK(hook...)
			Equal(t, len(h.Steps("--kind", "prompt")), 1, "the prompts that the next session has sent")
		})
	}
}

func TestLoginAndInstallAreTheWholeEnrolment(t *testing.T) {
	t.Parallel()
	h, dev := newHost(t), laptop(t)
	dev.Ledger = ""
	server := h.Serve().URL
	dev.logIn(server, h.Token("--owner", "ana", "--role", "member", "--tenant", "acme"))
	dev.OK("hook", "install", "--spool")
	Has(t, dev.OK("doctor"), "of ana, for tenant acme")
	dev.Says(2, "You have logged in to "+server+", whose console shows", "calls")
	Has(t, h.OK("token", "list", "--tenant", "acme"), "valid, and renewed while its owner has access")
	Has(t, dev.OK("hook", "install", "--dry-run", "--dir", h.Path(h.Ledger)), "--dir")
}

func TestAJobLogsInWithItsOwnToken(t *testing.T) {
	t.Parallel()
	h, issuer := newHost(t), services.StartMockProvider(t)
	file := h.Write("sign-in.toml", fmt.Sprintf("[github]\nissuer = %q\n[[repository]]\nid = 42\n", issuer.Issuer()))
	server := h.Serve("--sign-in", file).URL
	runner := services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer of the job" && r.FormValue("api-version") == "2.0" {
			fmt.Fprintf(w, `{"count":1,"value":%q}`, issuer.JobToken(r.FormValue("audience"), nil))
		}
	})
	job := laptop(t, "GITHUB_ACTIONS=true")
	job.Says(1, `the permission "id-token: write"`, "login", server)
	job.Env = append(job.Env, idTokenURL+"="+runner+"/token?api-version=2.0", idTokenBearer+"=of the job")
	said := job.Run("login", server)
	said.Says(t, 0, "It lapses at")
	Equal(t, strings.Contains(said.Stdout+said.Stderr, "deedlog_"), false, "the job's log has the token")
	job.OK("hook", "install")
	job.Feed(fmt.Sprintf(remoteCall, "c")).OK("hook", "claude", "--server", server)
	Equal(t, listed[record.Call](h, "calls")[0].Person, "github:42", "whose the call is")
}

func TestAnExpiryIsATimeInTheFuture(t *testing.T) {
	now := time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"30d": "2026-07-02 10:00:00", "90m": "2026-06-02 11:30:00", "2026-06-30": "2026-06-30 00:00:00",
		"2026-06-30T17:00:00+02:00": "2026-06-30 15:00:00",
	} {
		Equal(t, Must(parseExpiry(text, now)).UTC().Format(time.DateTime), want, "the expiry for "+text)
	}
	for _, wrong := range []string{"", "30", "0d", "-1h", "2026-06-02", "never", "99999d"} {
		_, err := parseExpiry(wrong, now)
		Refused(t, err, "give a time in the future")
	}
}

func TestDoctorWarnsThreeDaysBeforeATokenLapses(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	server := h.Serve().URL
	for expiry, wantsWarning := range map[string]bool{"71h": true, "73h": false} {
		dev := laptop(t)
		dev.Ledger = ""
		dev.With("DEEDLOG_TOKEN="+h.Token("--expires", expiry)).OK("hook", "install", "--server", server)
		Equal(t, strings.Contains(dev.OK("doctor"), "that token lapses at"), wantsWarning, "whether it warns of a token that lasts "+expiry)
	}
}

func TestManagedHooksSayToWhichTenantToLogIn(t *testing.T) {
	t.Parallel()
	const server = "https://deedlog.example.com"
	root := laptop(t)
	root.Says(0, "`deedlog login "+server+" --tenant acme`",
		"hook", "install", "--scope", "managed", "--server", server, "--tenant", "acme", "--file", "managed.json", "--dry-run")
}

func TestALoginOutlastsARestoreAndAMoveToPostgreSQL(t *testing.T) {
	t.Parallel()
	database := NewPostgres(t, "fsync=off").Empty()
	h, dev := newHost(t), laptop(t)
	first := h.Serve()
	approver := h.Token("--owner", "ana", "--role", "member")
	dev.logIn(first.URL, approver)
	first.Stop()
	h.OK("backup", "copy")
	h.Ledger = "copy"
	h.OK("recover", "--nothing-later")
	h.OK("migrate", "--db", database)

	moved := h.With("DEEDLOG_DB=" + database)
	Has(t, moved.OK("token", "list"), "valid, and renewed")
	moved.OK("token", "revoke", approver)
	moved.Serve()
	Eventually(t, "the server finds the login", func() bool { return strings.Contains(moved.OK("token", "list"), "has been revoked") })
}
