package manage

import (
	"context"
	"fmt"
	"strings"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/record"
)

// This file has what holds and erasures share: the fields that select events.

func (v visit) scope() (record.Scope, error) {
	run, err := v.seq("run")
	return record.Scope{Run: run, Session: v.Value("session"), Person: v.Value("person")}, err
}

// wholeSession returns the id of the session that starts so. It refuses one that does not exist, since a slip
// would hold or erase nothing. It warns of steps that the screens list under the session, and that its id does not select.
func wholeSession(ctx context.Context, t *ledger.Tenant, start string) (id string, warnings []string, err error) {
	if start == "" {
		return "", nil, nil
	}
	account := index.Of(t)
	id, err = account.FindSession(ctx, start)
	if err != nil {
		return "", nil, err
	}
	info, err := account.Session(ctx, id)
	if err != nil {
		return "", nil, err
	}
	if len(info.Parts) > 0 {
		const text = "This leaves out the steps that are only listed under the session. Name the sessions that have them too: %s."
		warnings = []string{fmt.Sprintf(text, strings.Join(info.Parts, ", "))}
	}
	return id, warnings, nil
}
