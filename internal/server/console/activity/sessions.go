package activity

import (
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

type sessionList struct {
	listing
	Sessions   []listedSession
	IsEvidence bool
}

type listedSession struct {
	record.SessionInfo
	Latest time.Time
	IsLive bool
}

func (v *visit) sessions() error {
	list := sessionList{IsEvidence: v.ledger == nil}
	if err := list.takeProblem(v, v.listSessions(&list)); err != nil {
		return err
	}
	return v.show("sessions", "Sessions", "sessions", list)
}

func (v *visit) listSessions(list *sessionList) error {
	selection, err := v.selection()
	if err != nil {
		return err
	}
	for _, t := range []time.Time{selection.Since, selection.Until} {
		if !t.Equal(t.Truncate(day)) {
			return errkind.Invalid.Errorf("sessions are listed by whole days, such as 2026-06-02; a search for calls takes any time")
		}
	}
	before, err := v.before()
	if err != nil {
		return err
	}
	wanted := account.Activity{Selection: selection, Model: v.Value("model")}
	found, hasMore, err := firstOf(pageSize, v.account.LatestSessions(v.ctx, wanted, before))
	if err != nil {
		return err
	}
	for _, s := range found {
		seen, err := v.seenPartOf(s.SessionInfo)
		if err != nil {
			return err
		}
		list.Sessions = append(list.Sessions, listedSession{seen, time.UnixMicro(s.Latest.Micros), v.isLive(seen, s.LastStepAt)})
	}
	if hasMore {
		list.Older = v.linkBefore(found[len(found)-1].Latest)
	}
	return nil
}

// isLive reports whether a session has not ended, and has recorded something lately. A client that is killed records no end.
// lastStep is zero if the session has no step yet. The session's LastAt will not do, since the seal of an idle run moves it on.
func (v *visit) isLive(s record.SessionInfo, lastStep time.Time) bool {
	const lately = 30 * time.Minute
	if lastStep.IsZero() {
		lastStep = s.LastAt
	}
	return v.ledger != nil && s.State == "running" && v.screens.Now().Sub(lastStep) < lately
}
