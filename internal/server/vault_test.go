package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// keepCommands gives the vault a new key, and returns both of its halves.
func (s *site) keepCommands() (vault.Identities, string) {
	key, recipient, err := vault.NewIdentity(false)
	OK(s.t, err)
	OK(s.t, s.KeepInVault(ctx, record.KeepCommands, recipient))
	return Must(vault.ParseIdentities(key)), recipient
}

func (s *site) readVault(token string, seqs []uint64) api.VaultPage {
	a := s.call(token, "POST /v1/vault/readings", string(Must(json.Marshal(api.VaultRead{Kind: "search", Seqs: seqs}))))
	Equal(s.t, a.status, http.StatusOK, "the status of a reading")
	return as[api.VaultPage](a.body)
}

func upTo(last uint64) (seqs []uint64) {
	for seq := range last {
		seqs = append(seqs, seq+1)
	}
	return seqs
}

func (s *site) readings() (details []string) {
	for e, err := range s.Events(ctx, "acme", record.EventFilter{Action: format.ActionVaultRead}) {
		OK(s.t, err)
		details = append(details, as[format.VaultReadMeta](string(e.Meta)).Detail())
	}
	return details
}

func TestAVaultOfCommandsStoresOnlyWhatIsSaidToBeOne(t *testing.T) {
	s := newSite(t, nil)
	_, recipient := s.keepCommands()
	self := s.ok("GET /v1/self", "")
	Has(t, self, `"vault":[],"command_vault":["`+recipient+`"]`)

	entry := Must(Must(vault.ParseRecipients([]byte(recipient))).Encrypt(nil))
	const current, late = api.HeaderKeeps + ": commands", api.HeaderLate + ": true"
	marked := api.CommandVault([]string{recipient})
	for _, c := range []struct {
		name, role, header string
		vault              []string
		encrypted          []byte
		want               string // the status, and the entries that are added
	}{
		{"a client that knows no levels", "command", "", []string{}, nil, "200 0"},
		{"the same, with the recipients from when all was kept", "command", "", []string{recipient}, entry, "409 0"},
		{"the same, from its spool", "command", late, []string{recipient}, entry, "200 0"},
		{"one that names no recipients", "command", "", nil, entry, "200 0"},
		{"a client that has yet to learn", "command", current, []string{}, nil, "409 0"},
		{"the same, with no command", "input", current, []string{}, nil, "200 0"},
		{"one that has learnt", "command", current, marked, entry, "200 1"},
		{"the same, from its spool", "command", late, marked, entry, "200 1"},
		{"the same, for a step without a command", "input", current, marked, entry, "200 0"},
		{"one with other recipients", "command", current, []string{"command:age1other"}, entry, "409 0"},
	} {
		step := api.Step{Kind: "tool_call", Encrypted: c.encrypted}
		step.Commitments = map[string]api.Commitment{c.role: {Hash: format.Hash{1}, Salt: format.Hash{2}}}
		body := api.Record{RunOptions: api.RunOptions{Session: "s"}, Steps: api.Steps{Steps: []api.Step{step}, Vault: c.vault}}
		var header []string
		if c.header != "" {
			header = strings.Split(c.header, ": ")
		}
		before := Must(s.Vault(ctx, "acme")).Steps
		a := s.call(s.token, "POST /v1/steps", string(Must(json.Marshal(body))), header...)
		Equal(t, fmt.Sprint(a.status, Must(s.Vault(ctx, "acme")).Steps-before), c.want, "the outcome for "+c.name)
	}
}

func TestOfContentInClearOnlyTheCommandIsKept(t *testing.T) {
	s := newSite(t, nil)
	key, _ := s.keepCommands()
	s.ok("POST /v1/hooks/claude", `{"session_id":"s","hook_event_name":"UserPromptSubmit","prompt":"hush"}`)
	s.ok("POST /v1/hooks/claude", `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"one"}}`)
	s.ok("POST /v1/steps", `{"session":"s","steps":[{"kind":"tool_result","content":{"command":"two","output":"hush","source":"hush"}}]}`)
	s.ok("POST /v1/traces", `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"execute_tool Bash",
		"traceId":"00000000000000000000000000000001","spanId":"0000000000000001","attributes":[
		{"key":"gen_ai.operation.name","value":{"stringValue":"execute_tool"}},{"key":"gen_ai.tool.name","value":{"stringValue":"Bash"}},
		{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"{\"command\":\"three\"}"}}]}]}]}]}`)

	admin := s.tokenOf("eve", admin)
	Equal(t, len(s.readVault(admin, []uint64{1, 2}).Steps), 0, "the entries of events that are no steps")
	Equal(t, len(s.readings()), 0, "the readings that are recorded when nothing was handed out")
	var kept []string
	var seqs []uint64
	for _, step := range s.readVault(admin, upTo(100)).Steps {
		content := Must(key.Decrypt(step.Entry))
		kept = append(kept, fmt.Sprint(slices.Collect(maps.Keys(content)), string(content["command"])))
		seqs = append(seqs, step.Seq)
	}
	Equal(t, strings.Join(kept, " "), "[command]one [command]two [command]three", "what the vault has")
	Equal(t, fmt.Sprint(s.readings()), "[search by eve, of seqs "+format.RangesOf(seqs).String()+"]", "the readings")
	s.verifies()
}

func TestAReadingIsPagedAndEachPageIsAnEvent(t *testing.T) {
	s := newSite(t, nil)
	s.keepCommands()
	large := record.Step{Kind: record.ToolCall, Content: map[string][]byte{"command": bytes.Repeat([]byte("x"), 13<<20)}}
	small := record.Step{Kind: record.ToolCall, Content: map[string][]byte{"command": []byte("ls")}}
	_, receipts, err := s.Record(ctx, "acme", record.RunOptions{Session: "s"}, small, large, large)
	OK(t, err)
	seqs := []uint64{receipts[2].Seq, 1, receipts[1].Seq, receipts[0].Seq}
	admin := s.tokenOf("eve", admin)
	first := s.readVault(admin, seqs)
	Equal(t, fmt.Sprint(first.Done, len(first.Steps), first.Steps[0].Seq, len(first.Steps[1].Entry)>>20), fmt.Sprint(3, 2, seqs[0], 13), "the first page")
	second := s.readVault(admin, seqs[first.Done:])
	Equal(t, fmt.Sprint(second.Done, len(second.Steps)), "1 1", "the second page")
	Equal(t, len(s.readings()), 2, "the readings")

	for body, want := range map[string]int{
		`{"kind":"my search text","seqs":[1]}`:                                       http.StatusBadRequest,
		`{"kind":"search","seqs":[18446744073709551615]}`:                            http.StatusBadRequest,
		`{"kind":"search"}`:                                                          http.StatusOK,
		`{"kind":"search","seqs":[` + strings.Repeat("1,", api.MaxVaultSeqs) + `1]}`: http.StatusRequestEntityTooLarge,
	} {
		Equal(t, s.call(admin, "POST /v1/vault/readings", body).status, want, fmt.Sprintf("the status for %.60s", body))
	}
}

func TestAReadingOpensWhileTheServerCannotWrite(t *testing.T) {
	s := newSite(t, nil)
	s.keepCommands()
	run := as[api.Recorded](s.ok("POST /v1/steps", `{"session":"s","steps":[{"kind":"tool_call","content":{"command":"ls"}}]}`)).Run
	admin := s.tokenOf("eve", admin)
	secrets := fmt.Sprint("GET /v1/runs/", run, "/secrets")
	Equal(t, s.call(admin, secrets, "").header.Get(api.HeaderWarning), "", "the warning")
	Equal(t, fmt.Sprint(s.readings()), fmt.Sprintf("[disclosure by eve, of seq %d]", run+1), "the readings")

	OK(t, s.engine.Store.SetRecovering(ctx, true))
	page := s.readVault(admin, upTo(20))
	Equal(t, len(page.Steps), 1, "the entries")
	Has(t, page.Unrecorded, "refuses to write")
	Has(t, s.call(admin, secrets, "").header.Get(api.HeaderWarning), "not%20recorded")
	Equal(t, len(s.readings()), 1, "the readings")
}

// Behind a load balancer, a client hears of new recipients from one server and sends to another.
func TestEachServerKnowsAtOnceOfRecipientsThatAnotherHasNamed(t *testing.T) {
	s := siteOn(t, SharedPostgres(t).Empty(), nil)
	asked, sentTo := s.another(nil), s.another(nil)
	_, recipient := s.keepCommands()
	Equal(t, fmt.Sprint(as[api.Self](asked.ok("GET /v1/self", "")).CommandVault), "["+recipient+"]", "the recipients")

	step := api.Step{Kind: "tool_call", Encrypted: Must(Must(vault.ParseRecipients([]byte(recipient))).Encrypt(nil))}
	step.Commitments = map[string]api.Commitment{"command": {Hash: format.Hash{1}, Salt: format.Hash{2}}}
	steps := api.Steps{Steps: []api.Step{step}, Vault: api.CommandVault([]string{recipient})}
	sentTo.ok("POST /v1/steps", string(Must(json.Marshal(api.Record{RunOptions: api.RunOptions{Session: "s"}, Steps: steps}))))
	Equal(t, Must(s.Vault(ctx, "acme")).Steps, 1, "the entries")
}
