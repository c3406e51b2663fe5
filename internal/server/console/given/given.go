// Package given is the console of evidence that someone was given: the screens about what agents did, what the
// evidence proves, a sample of its runs, and the documents that an auditor makes from it. It changes nothing.
//
// It links no ledger, so `deedlog ui --evidence` and the offline page run the same code.
package given

import (
	"embed"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/server/console/activity"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
)

// A Console shows verified records. It needs them and their account for as long as it is used.
type Console struct {
	Records *audit.Records
	Account *evidence.Account
	// Name is that of the evidence's file or folder.
	Name string
	// HasCheckpoint is set if the reader gave one to the verifier.
	HasCheckpoint bool
	// IsInPage is set for the offline page, which has boxes in place of flags, and shows the verdict itself.
	IsInPage bool
	// Progress, if set, is told how far each reading of the records has come.
	Progress func(done, total int64)

	judging sync.Mutex
	judged  *judged // nil until the Evidence screen is first opened
	// lastDraw stays on the screen "Sample and report", so that a report has it after a look at its runs.
	lastDraw atomic.Pointer[draw]
}

// Routes returns the routes of all screens.
func (c *Console) Routes() []page.Route {
	open := func(page.Viewer) (activity.Account, activity.Ledger, error) { return c.Account, nil, nil }
	deeds := &activity.Screens{Open: open, Standing: c.linkedStanding, Now: time.Now}
	return slices.Concat(page.Assets(), deeds.Routes(), []page.Route{
		{Pattern: "GET /evidence", Role: page.Reviewer, Handle: c.showEvidence},
		{Pattern: "GET /sample", Role: page.Reviewer, Handle: c.showSample},
		{Pattern: "GET /report.html", Role: page.Reviewer, Handle: c.saveReport},
		{Pattern: "GET /tables.zip", Role: page.Reviewer, Handle: c.saveTables},
		{Pattern: "GET /oscal.zip", Role: page.Reviewer, Handle: c.saveOSCAL},
	})
}

// Site returns the frame for those routes.
func (c *Console) Site() *page.Site {
	banner := "This is the evidence in " + c.Name + ". "
	if c.Records.Period != nil {
		banner += "The screens show only " + c.Records.Scope() + ". "
	}
	banner += c.Records.LostSteps()
	return &page.Site{Ledger: c.Records.Report.Ledger, Banner: banner, IsOfEvidence: true}
}

// Viewer returns who reads the evidence.
func (c *Console) Viewer() page.Viewer {
	return page.Viewer{Name: "you", Tenant: c.Records.Tenant, Role: page.Reviewer, ReadOnly: true}
}

//go:embed *.html
var files embed.FS

var templates = page.NewTemplates(nil, files, verdict.Files)
