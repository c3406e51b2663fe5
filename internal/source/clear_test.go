package source

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestOrdinaryPathsAreKeptWhole(t *testing.T) {
	for _, path := range []string{
		"/srv/app/main.go", "a b/ü.txt", "node_modules/@types/node/icon@2x.png", "app/[id]/(shop)/#draft#.md",
		"data/year=2026/part-0", "logs/2026-01-02T03:04:05.log", `C:\Users\ana\a.txt`, "c:/a", "notes: plan.md", "std::vector.html", `\\?\D:\a`, `\\host\share\a`,
	} {
		Equal(t, clearPath(path), path, "the path")
	}
}

func TestAPathEndsWhereItIsNoLongerAFileName(t *testing.T) {
	for given, want := range map[string]string{
		"https://ana:pw@example.com/a?key=k":         "https://example.com/…",
		"https://hooks.example.com/services/T0/B0/k": "https://hooks.example.com/…",
		"https://ana:12/34@example.com/":             "…",
		"postgres://ana:pw@db/app":                   "…",
		"/srv/app/https:/ana:pw@example.com/a":       "/srv/app/…",
		"ana1:234@example.com/a":                     "…",
		"example.com/a?key=k":                        "example.com/…",
		"example.com/back#access_token=k":            "example.com/…",
		"host=db password=pw":                        "…",
		"https%3A%2F%2Fana%3Apw%40db":                "…",
		"Authorization: Bearer k":                    "…",
		"data:text/plain,k":                          "…",
		"Server=db;Password=pw":                      "…",
		"/tmp/first line\nsecond":                    "/tmp/…",
		"file:///etc/hosts":                          "/etc/hosts",
	} {
		Equal(t, clearPath(given), want, "what is kept of "+given)
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{
		"mcp__git__log", "Search the web", "Ana's Q&A agent", "Triage - billing", "(merged tools)", "tools/list", "us.anthropic.claude-opus-4-v1:0",
		"vertex/claude-opus-4@20250514[1m]", "@cf/meta/llama-3", "attachment:file", "検索", "2026-01-02T03:04:05+01:00",
	} {
		Equal(t, ClearName(name), name, "the name")
	}
	for given, want := range map[string]string{
		"https://models.example.com/v1?key=k": "https://models.example.com/…",
		"GET https://example.com/k":           "…",
		"SELECT 1 WHERE a = 'b'":              "…",
		"mail ana@example.com":                "…",
		"Authorization: Bearer k":             "…",
		"curl -u k example.com":               "…",
		"WHERE a LIKE 'k'":                    "…",
		"ana:pw@db":                           "…",
	} {
		Equal(t, ClearName(given), want, "what is kept of "+given)
	}
}

func TestIDsKeepTheirFormAndStayApart(t *testing.T) {
	for _, id := range []string{"ana@example.com", `CORP\ana`, "auth0|5f7c", "YWJj==", "https://id.example.com/u/7"} {
		Equal(t, ClearID(id), id, "the id")
	}
	first, second := ClearID("https://example.com/?key=1"), ClearID("https://example.com/?key=2")
	Equal(t, strings.Contains(first, "key"), false, "the query is kept")
	Equal(t, first == second, false, "two ids have become one")
}

func TestAStepSaysWhichFieldsWereCut(t *testing.T) {
	s := newStep()
	s.Name = "Read"
	s.Uses("Read", []byte(`{"file_path":"https://ana:pw@example.com/a"}`))
	s.Set("cwd", "/srv/app")
	Equal(t, fmt.Sprint(s.Fit()[0].Attrs), "map[cleaned:[paths] cwd:/srv/app paths:[https://example.com/…]]", "the attrs")
}
