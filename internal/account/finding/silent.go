package finding

import (
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// A LastHook is the latest step that a host's hooks have sent in a session.
type LastHook struct {
	account.Presence `json:"Hook"`
	// Review is that of the finding that the host has been silent since.
	Review *record.Review `json:",omitzero"`
}

// lastHooks has the latest of each person and host.
type lastHooks map[account.Seat]LastHook

func (l lastHooks) add(hook LastHook) {
	if known, exists := l[hook.Seat()]; !exists || hook.IsLaterThan(known.Presence) {
		l[hook.Seat()] = hook
	}
}

// findings dates each by when its host came to count as silent. A host that reports again has none.
func (l lastHooks) findings(asOf time.Time) (findings []record.Finding) {
	for _, hook := range l {
		if !hook.IsSilentAt(asOf) {
			continue
		}
		findings = append(findings, record.Finding{
			ID:       idOf(SilentHost, hook.Seq),
			Rule:     SilentHost,
			Severity: record.SeverityLow,
			Time:     hook.At.Add(account.SilentAfter),
			Session:  hook.Session,
			Who:      hook.Who,
			Summary:  "no hook on " + hook.Who.Host + " has reported since " + hook.At.Format("2006-01-02 15:04 UTC"),
			Seqs:     []uint64{hook.Seq},
			Review:   hook.Review,
		})
	}
	return findings
}
