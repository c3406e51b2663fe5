package bench

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// claudePayload returns what Claude Code gives the hook that makes such a step.
func claudePayload(s *sitting, step deedlog.Step) []byte {
	payload := map[string]any{
		"session_id": s.id, "cwd": s.project, "permission_mode": "default",
		"transcript_path": "/home/ana/.claude/projects/-srv-project/" + s.id + ".jsonl",
	}
	if step.Kind == deedlog.Prompt {
		payload["hook_event_name"], payload["prompt"] = "UserPromptSubmit", note
		return Must(json.Marshal(payload))
	}
	input := map[string]string{"file_path": s.project + "/store/file.go"}
	if step.Name == "Bash" {
		input = map[string]string{"command": "go test ./store/... && git commit -m " + note[:200]}
	}
	payload["hook_event_name"], payload["tool_name"], payload["tool_use_id"], payload["tool_input"] = "PreToolUse", step.Name, step.CallID, input
	if step.Kind == deedlog.ToolResult {
		payload["hook_event_name"], payload["tool_response"] = "PostToolUse", note
	}
	return Must(json.Marshal(payload))
}

// sendSitting sends each hook's step alone with an idempotency key, and the log events together with a key each.
func (s *site) sendSitting(web *http.Client, token string, i int) error {
	session := newSitting(i, time.Now())
	for range sessionTurns {
		session.addTurn()
	}
	for _, step := range session.calls {
		request := Must(http.NewRequest(http.MethodPost, s.urls[0]+"/v1/hooks/claude", bytes.NewReader(claudePayload(session, step))))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {rand.Text()}}
		response, err := web.Do(request)
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("a hook's status is %d", response.StatusCode)
		}
	}
	for i := range session.logs {
		session.logs[i].Key = rand.Text()
		session.logs[i].Content = map[string][]byte{"source": []byte(note)}
	}
	c := Must(client.New(s.urls[0], token, client.Options{}))
	_, _, err := c.Record(s.b.Context(), deedlog.RunOptions{Session: session.id, Source: "claude-otel"}, session.logs...)
	return err
}

// tableSizes returns the bytes of each table, with its indexes.
func (s *site) tableSizes(database string) map[string]float64 {
	driver, where := "sqlite", s.Path("ledger/ledger.db")
	query := `SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) GROUP BY tbl_name`
	if database != "" {
		driver, where = "pgx", database
		query = `SELECT tablename, pg_total_relation_size(tablename::regclass) FROM pg_tables WHERE schemaname = current_schema()`
	}
	db := Must(sql.Open(driver, where))
	defer db.Close()
	rows := Must(db.Query(query))
	defer rows.Close()
	sizes := map[string]float64{}
	for rows.Next() {
		var table string
		var size float64
		OK(s.b, rows.Scan(&table, &size))
		sizes[table] = size
	}
	OK(s.b, rows.Err())
	return sizes
}

// A table belongs to the first part that has the start of its name.
var storedParts = []struct {
	name     string
	prefixes []string
}{
	{"events, with their details", []string{"deedlog_events"}},
	{"de-duplication keys and stored replies", []string{"deedlog_step_keys", "deedlog_replies"}},
	{"the vault, which keeps commands", []string{"deedlog_vault"}},
	{"the account's index", []string{"deedlog_account"}},
	{"runs, sessions and the rest", []string{""}},
}

func (h home) bytesOf(name string) (total float64) {
	OK(h.b, filepath.WalkDir(h.Path(name), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			total += float64(Must(entry.Info()).Size())
		}
		return err
	}))
	return total
}

func storage(b *bench) {
	b.Method = "500 sessions of 100 steps go through a server to a new ledger that keeps commands, 64 at a time. 45 steps of each are payloads " +
		"of Claude Code's hooks, each with an idempotency key, and 55 stand for its log events, each with a de-duplication key. " +
		"The index is then brought up to date, and the tenant is exported. Measured once."
	t, postgres := b.table("storage"), NewPostgres(b)
	sessions := pick(500, 2)
	n := float64(sessions * sessionSteps)
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	for _, store := range bothStores(postgres) {
		database := store.empty()
		s := b.siteKeeping(database, deedlog.KeepCommands)
		token := s.output("deedlog token create --owner person-7@example.com")
		OK(b, spread(64, sessions, func(_, i int) error { return s.sendSitting(web, token, i) }))
		s.close()
		s.run("deedlog summary")

		sizes, all := s.tableSizes(database), 0.0
		for _, part := range storedParts {
			size := 0.0
			for table := range sizes {
				for _, prefix := range part.prefixes {
					if strings.HasPrefix(table, prefix) {
						size += sizes[table]
						delete(sizes, table)
					}
				}
			}
			t.count(part.name, store.name, "B", size/n)
			all += size
		}
		t.count("the database in all", store.name, "B", all/n)
		s.run("deedlog export evidence")
		s.run("deedlog export evidence.zip")
		t.count("an archive, as a folder", store.name, "B", s.bytesOf("evidence")/n)
		t.count("an archive, as a zip file", store.name, "B", s.bytesOf("evidence.zip")/n)
	}
}
