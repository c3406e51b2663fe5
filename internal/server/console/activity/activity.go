// Package activity has the console's screens about what agents did. They read only the account, so
// they are the same for a ledger and for evidence.
package activity

import (
	"context"
	"embed"
	"iter"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// An Account is that of a ledger's tenant, or of verified evidence. It is safe for concurrent use.
type Account interface {
	Summary(context.Context, record.SummaryOptions) ([]record.Summary, error)
	Coverage(context.Context, record.Selection) ([]record.Coverage, error)
	LatestCalls(ctx context.Context, f record.CallFilter, before account.Position) iter.Seq2[record.Call, error]
	LatestSessions(ctx context.Context, f account.Activity, before account.Position) iter.Seq2[account.ActiveSession, error]
	LatestFindings(ctx context.Context, f record.FindingFilter, before *record.Finding) iter.Seq2[record.Finding, error]
	FindSession(ctx context.Context, name string) (string, error)
	Session(ctx context.Context, id string) (record.SessionInfo, error)
	Story(ctx context.Context, session string, opts record.TimelineOptions) (timeline.Story, error)
	AccountAround(ctx context.Context, seq uint64) (*account.Account, error)
	Revision(ctx context.Context, session string) (string, error)
}

// A Ledger does what evidence cannot. It acts in the viewer's name, and records what they open and take.
type Ledger interface {
	// Vault begins one reading of some kind, which fails if it cannot be recorded.
	Vault(kind string) reading.Source
	// Kept reports whether the vault has content of any of these steps. It opens nothing.
	Kept(ctx context.Context, seqs []uint64) (bool, error)
	// Check proves that the steps are as the ledger signed them. It returns the size of the checkpoint over them, or 0.
	Check(ctx context.Context, steps []*account.Step) (checkpoint uint64, err error)
	IsSealed(ctx context.Context, run uint64) (bool, error)
	// Capsule returns the capsule of a run that shows these of its steps, and Proof the inclusion proof of one step.
	Capsule(ctx context.Context, steps []*account.Step) ([]byte, error)
	Proof(ctx context.Context, step *account.Step) ([]byte, error)
	RecordCSV(ctx context.Context, filters map[string]string) error
	Review(ctx context.Context, finding, note string) error
}

// Screens are Overview, Sessions, Search, Findings and Coverage, and those of one session and one call.
type Screens struct {
	// Open returns what a viewer reads. Evidence has no Ledger.
	Open func(page.Viewer) (Account, Ledger, error)
	// Standing says whether the record is intact.
	Standing func(*page.Visit) ([]page.Status, error)
	// Identities open the vault.
	Identities vault.Identities
	Now        func() time.Time
}

// Routes returns the routes of the screens.
func (s *Screens) Routes() []page.Route {
	return []page.Route{
		s.route("GET /{$}", page.Member, (*visit).overview),
		s.route("GET /standing", page.Member, (*visit).standing),
		s.route("GET /sessions", page.Member, (*visit).sessions),
		s.route("GET /session", page.Member, (*visit).session),
		s.route("GET /search", page.Member, (*visit).search),
		s.route("GET /calls.csv", page.Member, (*visit).csv),
		s.route("GET /call", page.Member, (*visit).call),
		s.route("GET /capsule", page.Member, (*visit).capsule),
		s.route("GET /proof", page.Member, (*visit).proof),
		s.route("GET /findings", page.Member, (*visit).findings),
		s.route("GET /coverage", page.Member, (*visit).coverage),
		s.route("POST /review", page.Reviewer, (*visit).review),
	}
}

// A visit is a request, with what its viewer reads.
type visit struct {
	*page.Visit
	ctx     context.Context
	screens *Screens
	account Account
	ledger  Ledger // nil for evidence
}

func (s *Screens) route(pattern string, role page.Role, handle func(*visit) error) page.Route {
	return page.Route{Pattern: pattern, Role: role, Handle: func(v *page.Visit) error {
		deeds, ledger, err := s.Open(v.Viewer)
		if err != nil {
			return err
		}
		return handle(&visit{Visit: v, ctx: v.Context(), screens: s, account: deeds, ledger: ledger})
	}}
}

//go:embed *.html
var files embed.FS

var templates = page.NewTemplates(functions, files)

func (v *visit) show(template, title, tab string, data any) error {
	return v.Render(templates, page.Page{Template: template, Title: title, Tab: tab, Data: data})
}
