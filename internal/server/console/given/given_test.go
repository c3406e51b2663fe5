package given

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/operator"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// consoleOf shows a package of five runs, of which the last is open and has no step.
func consoleOf(t *testing.T, framework []byte) *Console {
	ctx, host, path := t.Context(), scratch.NewTenant(t), filepath.Join(t.TempDir(), "package.zip")
	for i := range 4 {
		run := Must(host.OpenRun(ctx, record.RunOptions{Session: fmt.Sprint("s", i)}))
		Must(host.Add(ctx, run, record.Step{Kind: record.ToolCall, Name: "Bash"}))
		Must(host.Seal(ctx, run, "closed"))
	}
	Must(host.OpenRun(ctx, record.RunOptions{Session: "empty"}))
	_, _, err := operator.Package(ctx, host, path, operator.PackageOptions{
		Period:    "2020-01-01..2999-01-01",
		Framework: Must(assess.Parse(framework)),
	})
	OK(t, err)
	records := Must(audit.OpenFile(ctx, path, evidence.Options{Options: verify.Options{Trust: Must(host.Trust(ctx))}}))
	t.Cleanup(records.Close)
	account := Must(records.Account(ctx))
	t.Cleanup(account.Close)
	return &Console{Records: records, Account: account, Name: "package.zip"}
}

func get(t *testing.T, c *Console, link string, status int) *httptest.ResponseRecorder {
	t.Helper()
	site := c.Site()
	site.CheckHost = func(string) error { return nil }
	reply := httptest.NewRecorder()
	site.ForOne(c.Viewer(), c.Routes()).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, link, nil))
	Equal(t, reply.Code, status, "the status of "+link)
	return reply
}

func textOf(t *testing.T, c *Console, link string) string {
	t.Helper()
	return WithoutTags(get(t, c, link, http.StatusOK).Body.String())
}

func TestAdviceFitsThePlaceAndWhatWasGiven(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	screen := textOf(t, c, "/evidence")
	for _, text := range []string{"Verified: events 1 to", "What is not proven", "SOC 2", "give it here with --checkpoint"} {
		Has(t, screen, text)
	}
	c.IsInPage = true
	Has(t, textOf(t, c, "/evidence"), "put it in the Checkpoints box")
	c.HasCheckpoint = true
	Equal(t, strings.Contains(textOf(t, c, "/evidence"), "Ask for a checkpoint"), false, "it asks for the checkpoint that was given")
}

func TestASampleIsAtMostAllRuns(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	screen := textOf(t, c, "/sample?sample=25&seed=x")
	Has(t, screen, "5 of 5 runs")
	Has(t, screen, "not sealed")
	textOf(t, c, "/session?id=empty")
	Has(t, get(t, c, "/sample?sample=2", http.StatusSeeOther).Header().Get("Location"), "sample?sample=2&seed=")
}

func TestWhatCannotBeMadeIsRefusedAndNotSaved(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	for link, why := range map[string]string{
		"/sample?sample=0&seed=x":         "1 to 1,000 runs",
		"/sample?seed=x":                  "1 to 1,000 runs",
		"/report.html?sample=1001&seed=x": "1 to 1,000 runs",
		"/report.html?sample=2":           "needs a seed",
		"/tables.zip?framework=other":     "none of the frameworks",
		"/oscal.zip?framework=../x":       "none of the frameworks",
	} {
		reply := get(t, c, link, http.StatusBadRequest)
		Has(t, reply.Body.String(), why)
		Equal(t, reply.Header().Get("Content-Disposition"), "", "the name under which "+link+" is saved")
	}
}

func TestTheOperatorsOwnFrameworkIsJudgedOnlyOnRequest(t *testing.T) {
	own := strings.NewReplacer(`"soc2"`, `"own"`, "SOC 2", "House rules").Replace(string(assess.File("soc2")))
	c := consoleOf(t, []byte(own))
	Has(t, textOf(t, c, "/sample"), "own framework, own")
	Equal(t, strings.Contains(textOf(t, c, "/report.html"), "House rules"), false, "the default report has their framework")
	Has(t, textOf(t, c, "/report.html?framework=own"), "House rules")
}

func TestTheTablesAreThoseOfThePackage(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	saved := get(t, c, "/tables.zip", http.StatusOK).Body.Bytes()
	tables := Must(zip.NewReader(bytes.NewReader(saved), int64(len(saved))))
	Equal(t, len(tables.File), 5, "the number of tables")
	for _, table := range tables.File {
		Equal(t, string(Must(fs.ReadFile(tables, table.Name))), string(Must(c.Records.Document(table.Name, 1<<20))), table.Name)
	}
}

func TestTheScreensNameThePeriodAndKeepTheLastSample(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	Has(t, textOf(t, c, "/search"), "The screens show only what was recorded from 2020-01-01 to 2998-12-31")
	Has(t, textOf(t, c, "/sample?sample=2&seed=x"), "2 of 5 runs of tenant acme in the period 2020-01-01..2999-01-01.")
	Has(t, get(t, c, "/sample", http.StatusSeeOther).Header().Get("Location"), "sample?sample=2&seed=x")
}

func TestTheOverviewCanHaveAllOfTheEvidence(t *testing.T) {
	c := consoleOf(t, assess.File("soc2"))
	screen := textOf(t, c, "/?days=all&until=2001-01-01")
	Has(t, screen, time.Now().UTC().Format("2 Jan 2006"))
	Has(t, screen, "Tool calls 4")
}
