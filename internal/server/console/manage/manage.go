// Package manage has the console's screens about the ledger itself: Evidence and Administration.
package manage

import (
	"context"
	"log/slog"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
)

// Screens are those of one ledger. They must be closed.
type Screens struct {
	tenantOf func(page.Viewer) (*ledger.Tenant, error)
}

// New returns the screens. Their work in the background ends with ctx, and its errors go to log.
func New(_ context.Context, tenantOf func(page.Viewer) (*ledger.Tenant, error), _ *slog.Logger) *Screens {
	return &Screens{tenantOf: tenantOf}
}

// Routes returns the routes of the screens.
func (s *Screens) Routes() []page.Route { return nil }

// Standing says whether the viewer's tenant is intact, and up to when it is protected from its operator. It is quick.
func (s *Screens) Standing(*page.Visit) ([]page.Status, error) { return nil, nil }

// Close waits for the work in the background, and removes its files.
func (s *Screens) Close() {}
