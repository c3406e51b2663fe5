package manage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// latestShown is how many checkpoints, and anchors of each type, are looked at.
const latestShown = 5

// Standing says whether the viewer's tenant is intact, and up to when it is protected from its operator. It is quick.
func (s *Screens) Standing(v *page.Visit) ([]page.Status, error) {
	tenant, err := s.tenantOf(v.Viewer)
	if err != nil {
		return nil, err
	}
	standing, _, err := s.standing(visit{v, tenant})
	if err != nil {
		return nil, err
	}
	return verdict.WithLinks(v, standing, "See the evidence"), nil
}

// standing also returns the latest checkpoints and anchors. It has none unless the tenant takes events, and is intact or being checked.
func (s *Screens) standing(v visit) ([]page.Status, []anchoring.Checked, error) {
	state, err := s.checks.of(v.Context(), v.tenant.Log())
	if err != nil {
		return nil, nil, err
	}
	now := s.checks.now()
	integrity := integrityOf(v, state, now)
	if state.last != nil && !state.last.isIntact() {
		return []page.Status{integrity}, nil, nil
	}
	stored, err := v.tenant.Log().Ledger.Store.Tenant(v.Context(), v.tenant.Name())
	if err != nil {
		return nil, nil, err
	}
	if closed, isClosed := closureOf(stored); isClosed {
		return []page.Status{integrity, closed}, nil, nil
	}
	latest, err := anchoring.Latest(v.Context(), v.tenant.Log(), latestShown)
	if err != nil {
		s.background.log.Error("the console cannot read the anchors", "tenant", v.tenant.Name(), "error", err)
		return []page.Status{integrity, {Level: present.Warn, Headline: "The anchors cannot be read", Detail: v.explain(err)}}, nil, nil
	}
	protection, err := protectionOf(v, latest, now)
	// An anchor is of the stored log tree, and only a check shows that this is the tree of the events.
	if protection.Level == present.Good && integrity.Level != present.Good {
		protection.Level = ""
	}
	return []page.Status{integrity, protection}, latest, err
}

// closureOf says why a tenant takes no events, if it takes none. A check does not tell, since the events that it has may be intact.
func closureOf(t store.Tenant) (status page.Status, isClosed bool) {
	switch {
	case t.FromBackup:
		const text = `It records nothing until "deedlog recover" is run on it, and may lack later events.`
		return page.Status{Level: present.Warn, Headline: "This ledger is a backup", Detail: text}, true
	case t.Recovering:
		const text = `A host has found that events are lost, or a recovery has not finished. ` +
			`Nothing is recorded until whoever runs deedlog has run "deedlog recover".`
		return page.Status{Level: present.Bad, Headline: "Recording has stopped", Detail: text}, true
	case t.Successor != "":
		return page.Status{Level: present.Warn, Headline: "This tenant is retired", Detail: "Later events are in tenant " + t.Successor + "."}, true
	}
	return page.Status{}, false
}

func integrityOf(v visit, state checking, now time.Time) page.Status {
	const countsFor = time.Hour
	last := state.last
	isOutdated := last != nil && last.isIntact() && now.Sub(last.ended) > countsFor
	isBeingReplaced := isOutdated && state.running != nil
	if last != nil && !isBeingReplaced {
		status := outcomeOf(v, last)
		status.Busy = state.running != nil
		return status
	}
	status := page.Status{Headline: "Checking the ledger", Detail: "Each event's hash and signature is being verified.", Busy: true}
	if state.running != nil {
		status.Detail += fmt.Sprintf(" %d%% are done.", state.running.percent.Load())
	}
	if isOutdated {
		status.Detail += fmt.Sprintf(" At %s it was intact up to event %s.", page.Minute(last.began), usertext.Number(last.upTo))
	}
	return status
}

func outcomeOf(v visit, c *checked) page.Status {
	when := page.Minute(c.began)
	switch {
	case c.isIntact():
		const text = "Events 1 to %s passed a full check at %s: each hash and signature, against the ledger's own keys."
		return page.Status{Level: present.Good, Headline: "The ledger is intact", Detail: fmt.Sprintf(text, usertext.Number(c.upTo), when)}
	case c.foundNoEvents():
		return page.Status{Headline: "Nothing is recorded yet", Detail: "The ledger is checked once it has events."}
	case errors.Is(c.err, record.ErrDamaged), errors.Is(c.err, record.ErrStale):
		return page.Status{Level: present.Bad, Headline: "The ledger is not intact", Detail: v.explain(c.err)}
	case c.err != nil:
		return page.Status{Level: present.Warn, Headline: "The ledger could not be checked", Detail: v.explain(c.err)}
	}
	status := page.Status{Level: present.Warn, Headline: "The ledger could not be fully checked"}
	if c.report.Verdict == verify.Failed {
		status = page.Status{Level: present.Bad, Headline: "The ledger is not intact"}
	}
	first := c.report.Findings[0]
	status.Detail = fmt.Sprintf("The check at %s found %s", when, first.Reason)
	if first.Seq != 0 {
		status.Detail += " at event " + usertext.Number(first.Seq)
	}
	if v.isHost() { // a finding may name the host's files
		status.Detail += ": " + first.Detail + `. Keep a copy of the ledger as it is, and run "deedlog check" for all that was found.`
	} else {
		status.Detail += `. Tell whoever runs deedlog, to whom "deedlog check" shows all that was found.`
	}
	return status
}

func protectionOf(v visit, latest []anchoring.Checked, now time.Time) (page.Status, error) {
	status, upTo := bestAnchor(latest)
	if upTo == 0 {
		status = page.Status{Level: present.Warn, Headline: "Not protected from its operator"}
		status.Detail = "Nobody outside has vouched for this ledger, so whoever holds its keys could rewrite it unnoticed. "
		if v.isHost() {
			status.Detail += `Add a witness or a time authority with "deedlog anchor", or give an auditor a "deedlog checkpoint" to keep.`
		} else {
			status.Detail += `Whoever runs deedlog can add a witness or a time authority to "deedlog serve".`
		}
		return status, nil
	}
	log := v.tenant.Log()
	waiting, err := log.Ledger.Store.FirstActivity(v.Context(), log.Tenant, upTo)
	if err != nil || waiting == nil {
		return status, err
	}
	since := ledger.StoredTime(waiting.OccurredAt)
	status.Detail += " What was recorded from " + page.Minute(since) + " on is not covered yet."
	const overdue = 25 * time.Hour // for someone who anchors once a day
	if now.Sub(since) > overdue {
		status.Level = present.Warn
		status.Detail += " That is over a day ago, so anchoring may have stopped."
	}
	return status, nil
}

// bestAnchor words the newest anchor of the type that shows the most. upTo is 0 if none counts under the trust file.
func bestAnchor(latest []anchoring.Checked) (status page.Status, upTo uint64) {
	hasQuorum := func(a anchoring.Checked) bool {
		return a.Type == format.AnchorWitness && !a.Signatures.QuorumAt.IsZero()
	}
	if i := slices.IndexFunc(latest, hasQuorum); i >= 0 {
		a := latest[i]
		var names []string
		for _, cosigned := range a.Signatures.Witnesses {
			names = append(names, cosigned.Witness.Name())
		}
		return verdict.Witnessed(a.Size, a.Signatures.QuorumAt, names), a.Size
	}
	if i := slices.IndexFunc(latest, func(a anchoring.Checked) bool { return !a.Attested.At.IsZero() }); i >= 0 {
		a := latest[i]
		return verdict.Timed(a.Size, a.Attested.At, a.Attested.Authority), a.Size
	}
	if i := slices.IndexFunc(latest, func(a anchoring.Checked) bool { return a.Attested.Claimed != nil }); i >= 0 {
		a := latest[i]
		const text = `By the ledger's own word, block %d of chain %d covers the events up to %s. "deedlog confirm" asks a node of that chain.`
		detail := fmt.Sprintf(text, a.Attested.Claimed.Block, a.Attested.Claimed.ChainID, usertext.Number(a.Size))
		return page.Status{Headline: "Anchored on a blockchain at " + page.Minute(a.At) + ", unconfirmed", Detail: detail}, a.Size
	}
	return page.Status{}, 0
}
