package backstage

import (
	"context"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/backstage/bridge"
)

// Each answers a question of package imported, for a tenant and the sender in the context.
var (
	FindImported = bridge.FindImported.(func(
		*deedlog.Ledger, context.Context, string, imported.Keys) (imported.Found, error))
	OutlineImported = bridge.OutlineImported.(func(
		*deedlog.Ledger, context.Context, string, imported.Range) (imported.Outline, error))
)
