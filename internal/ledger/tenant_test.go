package ledger_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/workspace"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

func newLedger(t *testing.T) (*ledger.Ledger, record.TokenInfo) {
	dir := t.TempDir()
	OK(t, ledger.Init(t.Context(), dir, "example"))
	l := scratch.Engine(t, dir, "")
	_, token, err := Must(l.Tenant("acme", ledger.Host())).CreateToken(t.Context(), "ana", record.ScopeAdmin)
	OK(t, err)
	return l, token
}

func TestATenantNeedsACallerWhoMayUseIt(t *testing.T) {
	l, token := newLedger(t)
	for name, c := range map[string]struct {
		tenant string
		by     ledger.Caller
		want   errkind.Kind
	}{
		"the host":               {"acme", ledger.Host(), ""},
		"the tenant's own token": {"acme", ledger.Bearer(token), ""},
		"nobody":                 {"acme", ledger.Caller{}, errkind.Forbidden},
		"the bearer of no token": {"acme", ledger.Bearer(record.TokenInfo{Tenant: "acme"}), errkind.Forbidden},
		"another tenant's token": {"beta", ledger.Bearer(token), errkind.Forbidden},
		"a malformed name":       {"../acme", ledger.Host(), errkind.Invalid},
	} {
		tenant, err := l.Tenant(c.tenant, c.by)
		Equal(t, errkind.Of(err), c.want, "the refusal of "+name)
		Equal(t, tenant != nil, c.want == "", "that there is a handle for "+name)
	}
}

func TestATokenCannotDoTheHostsWork(t *testing.T) {
	ctx := t.Context()
	l, token := newLedger(t)
	sender := Must(l.Tenant("acme", ledger.Bearer(token)))
	Must(Must(l.Tenant("beta", ledger.Host())).Append(ctx, record.Event{Actor: "a", ActorKind: "agent", Action: "x"}))
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"Mutate":                 sender.Mutate(ctx, func(context.Context, *ledger.Tx) error { return nil }),
		"SealIfIdle":             errorOf(sender.SealIfIdle(ctx, 1, 0)),
		"MarkRelay":              errorOf(sender.MarkRelay(ctx, token.ID)),
		"Erase":                  errorOf(erase.Erase(ctx, sender, record.EraseOptions{Scope: record.Scope{Person: "ana"}})),
		"PlaceHold":              errorOf(erase.PlaceHold(ctx, sender, record.Scope{}, "")),
		"LiftHold":               errorOf(erase.LiftHold(ctx, sender, 1, "")),
		"a workspace":            errorOf(workspace.Open(sender, t.TempDir(), record.WorkspaceOptions{})),
		"exporting every tenant": errorOf(export.Zip(ctx, l, sender.Caller(), io.Discard, record.ExportOptions{})),
	} {
		if !errors.Is(err, record.ErrForbidden) {
			t.Errorf("%s gives %v, want ErrForbidden", name, err)
		}
	}
	Equal(t, Must(sender.Size(ctx)), 1, "the size")
}
