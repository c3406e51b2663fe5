// Package manage has the console's screens about the ledger itself: Evidence and Administration.
//
// No request reads the whole ledger. What must do so runs in the background, and its page asks again: the check
// behind [Screens.Standing], and the jobs that make a package, an assessment or an erasure.
package manage

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Screens are those of one ledger. They must be closed.
type Screens struct {
	tenantOf   func(page.Viewer) (*ledger.Tenant, error)
	background *background
	checks     *checks
	jobs       *jobs
}

// New returns the screens. Their work in the background ends with ctx, and its errors go to log.
func New(ctx context.Context, tenantOf func(page.Viewer) (*ledger.Tenant, error), log *slog.Logger) *Screens {
	b := newBackground(ctx, log)
	return &Screens{tenantOf: tenantOf, background: b, checks: newChecks(b), jobs: newJobs(b)}
}

// Routes returns the routes of the screens.
func (s *Screens) Routes() []page.Route {
	return []page.Route{
		s.route("GET /evidence", page.Reviewer, s.showEvidence),
		s.route("POST /evidence", page.Reviewer, s.startEvidence),
		s.route("POST /evidence-discard", page.Reviewer, s.discardEvidence),
		s.route("GET /package", page.Reviewer, s.downloadPackage),
		s.route("GET /trust.json", page.Reviewer, downloadTrust),

		s.route("GET /tokens", page.Admin, showTokens),
		s.route("POST /tokens", page.Admin, createToken),
		s.route("POST /tokens-revoke", page.Admin, revokeToken),
		s.route("GET /holds", page.Admin, showHolds),
		s.route("POST /holds", page.Admin, placeHold),
		s.route("POST /holds-release", page.Admin, releaseHold),
		s.route("GET /retention", page.Admin, showRetention),
		s.route("GET /erasure", page.Admin, s.showErasure),
		s.route("POST /erasure", page.Admin, s.startDryRun),
		s.route("POST /erasure-confirm", page.Admin, s.confirmErasure),
		s.route("GET /access", page.Admin, showAccess),
	}
}

// Close ends the work in the background, and removes its files.
func (s *Screens) Close() {
	s.background.stop()
	s.jobs.discardAll()
}

// A visit is a request with the viewer's tenant, which is the only one that a screen can reach.
type visit struct {
	*page.Visit
	tenant *ledger.Tenant
}

func (s *Screens) route(pattern string, least page.Role, handle func(visit) error) page.Route {
	return page.Route{Pattern: pattern, Role: least, Handle: func(v *page.Visit) error {
		tenant, err := s.tenantOf(v.Viewer)
		if err != nil {
			return err
		}
		return handle(visit{v, tenant.InPerson()})
	}}
}

func (v visit) isHost() bool { return v.tenant.CheckIsHost() == nil }

// explain words an error that a page shows beside other things. One that the viewer may not know must be in the log.
func (v visit) explain(err error) string {
	if v.isHost() || isViewersOwn(err) {
		return v.Explain(err)
	}
	return "The server has met an error. Its log has the cause."
}

// seq returns a parameter that is the number of an event, a run or a hold, or 0 if there is none.
func (v visit) seq(name string) (uint64, error) {
	text := v.Value(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil || n == 0 {
		return 0, errkind.Invalid.Errorf("the %s must be a number from 1, and not %.40q", name, text)
	}
	return n, nil
}

// A screen is what a page shows beside its own data.
type screen struct {
	// Refusal says why the form that was just sent has not been taken.
	Refusal string
}

// refuse notes an error that the viewer can mend in the form, and returns any other.
func (s *screen) refuse(err error) error {
	if !isViewersOwn(err) {
		return err
	}
	s.Refusal = page.Sentence(err.Error())
	return nil
}

func (s *screen) status() int {
	if s.Refusal != "" {
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// administration answers with one of the screens under that tab.
func (v visit) administration(template, title string, data interface{ status() int }) error {
	return v.Render(templates, page.Page{Template: template, Title: title, Tab: "tokens", Status: data.status(), Data: data})
}
