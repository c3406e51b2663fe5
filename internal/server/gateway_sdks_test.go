package server

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/models"
	"github.com/deedlog/deedlog/record"
)

func TestTheProvidersSDKsGetTheSameThroughTheGateway(t *testing.T) {
	node, modules := Tool(t, "node"), NodeModules(t, ".ci/tools")
	t.Parallel()
	s := newRelaySite(t)
	s.answers(func(w http.ResponseWriter, r *http.Request) {
		body := s.lastRequest().body
		form := models.FormOf(r, body)
		reply := asking(form.Name, "ls", "echo 'é\"}'")
		if strings.Contains(body, "the output of") {
			reply = asking(form.Name + " again")
		}
		form.Serve(w, reply, nil)
	})
	converse := func(args ...string) []string {
		script := string(Must(os.ReadFile("testdata/sdks.mjs")))
		cmd := exec.CommandContext(t.Context(), node, append([]string{"--input-type=module", "--eval", script}, args...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = filepath.Dir(modules), []string{"HOME=" + t.TempDir()}, t.Output()
		lines := strings.Split(strings.TrimSpace(string(Must(cmd.Output()))), "\n")
		Equal(t, len(lines), 8, "the number of conversations")
		return lines
	}
	direct := converse(s.providerURL)
	for i, line := range converse(s.url+"/gateway/open", s.token) {
		Equal(t, line, direct[i], "a conversation through the gateway")
		Has(t, line, `é`)
	}
	Equal(t, s.kinds(), "map[llm_call:16 tool_call:16 tool_result:16]", "the steps")
	want := strings.Repeat(", [ls] 2 gateway_only, [echo] 2 gateway_only", 8)[2:]
	Equal(t, s.checked(record.CallFilter{}), want, "the calls")
	byClient := Must(s.Summary(ctx, "acme", record.SummaryOptions{By: "client"}))
	var clients []string
	for _, c := range byClient {
		clients = append(clients, fmt.Sprint(c.Client, " ", c.Sessions))
	}
	Equal(t, strings.Join(clients, ", "), "Anthropic JS 2, google-genai-sdk 2, OpenAI JS 4", "the clients and their sessions")

	s.failWrites()
	for _, line := range converse(s.url+"/gateway/open", s.token) {
		Has(t, line, " threw ")
		// Google's SDK reads an error's words only if they come in a piece of their own.
		if !strings.HasPrefix(line, "gemini true") {
			Has(t, line, "deedlog could not record this")
		}
	}
}
