package access

import (
	"context"

	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/backstage"
)

// An Importer writes, and can compare with what it has written before.
type Importer interface {
	Recorder
	imported.History
}

func (l local) FindImported(ctx context.Context, q imported.Keys) (imported.Found, error) {
	return backstage.FindImported(l.Ledger, ctx, l.tenant, q)
}

func (l local) OutlineImported(ctx context.Context, q imported.Range) (imported.Outline, error) {
	return backstage.OutlineImported(l.Ledger, ctx, l.tenant, q)
}
