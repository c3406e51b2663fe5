package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

func events(n uint64) string { return usertext.Count(n, "event", "events") }

func runsNamed(ids []uint64) string { return format.RangesOf(ids).Named("run") }

func (p *plan) heldText() string {
	return usertext.Count(p.Held, "of the events is", "of the events are") + " under " + format.RangesOf(p.Holds).Named("hold")
}

func (p *plan) warn(text string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(text, args...))
}

// explain says what the ledger keeps that the user may have meant to erase.
func (p *plan) explain(ctx context.Context) error {
	p.warnOfKept()
	p.warnOfPerson()
	if err := p.warnOfOpenRuns(ctx); err != nil {
		return err
	}
	if err := p.warnOfLateSteps(ctx); err != nil {
		return err
	}
	return p.warnOfOtherTenants(ctx)
}

func (p *plan) warnOfKept() {
	if p.already > 0 {
		p.warn("Erased already: %s.", events(p.already))
	}
	if p.opts.SkipHeld && p.Held > 0 {
		p.warn("Kept: %s.", p.heldText())
	}
	if p.unconfirmed > 0 {
		p.warn("Kept: %s that the dry run did not list.", events(p.unconfirmed))
	}
	if len(p.holdEvents) > 0 {
		p.warn("Kept: the record of %s, until it is lifted.", p.holdEvents.Named("hold"))
	}
	if len(p.lost) > 0 {
		p.warn("Left as it is: %s, whose details are gone with no erasure on record. Run `deedlog check`.", p.lost.Named("event"))
	}
}

func (p *plan) warnOfPerson() {
	if len(p.mentions) > 0 {
		where := p.mentions.Named("event")
		if len(p.mentionRuns) > 0 {
			where += "; " + runsNamed(p.mentionRuns.sorted())
		}
		p.warn("Kept: %s in which the name only occurs, as in a path (%s). Add --mentions to erase those too.",
			events(p.mentions.Count()), where)
	}
	if len(p.UnnamedRuns) > 0 {
		p.warn("No person is named in %s, as after an import without --user. Erase what is this person's by --run or --session.",
			runsNamed(p.UnnamedRuns))
	}
	if p.relayed > 0 {
		p.warn("Kept: %s that a relay of this owner sent for others. Erase those by their user, --run or --session.", events(p.relayed))
	}
	if tokens := p.people.likeRelays(1); len(tokens) > 0 {
		p.warn("The steps that this owner sent with %.200s name other users, and are all selected. "+
			"To keep what a collector sent for others, run `deedlog token relay TOKEN` before you erase.", strings.Join(tokens, ", "))
	}
	if p.inClear > 0 {
		p.warn("The name is in the actor or target of %s, and those fields are permanent.", events(p.inClear))
	}
}

func (p *plan) warnOfOpenRuns(ctx context.Context) error {
	var open []uint64
	for run, err := range p.log.Ledger.Store.Runs(ctx, p.log.Tenant, store.RunQuery{OpenOnly: true}) {
		if err != nil {
			return err
		}
		if p.runs[run.ID] {
			open = append(open, run.ID)
		}
	}
	if len(open) > 0 {
		p.warn("Still open: %s. Steps that are added from now on are not erased.", runsNamed(open))
	}
	return nil
}

func (p *plan) warnOfLateSteps(ctx context.Context) error {
	if p.opts.Before.IsZero() {
		return nil
	}
	_, late, err := p.log.Ledger.Store.StepsAcross(ctx, p.log.Tenant, format.Period{End: p.opts.Before})
	if err != nil {
		return err
	}
	if late > 0 {
		p.warn("Age counts from when a step was recorded. The tenant has %s whose own time is older, "+
			"and that came in later, as by an import; erase those by run or session.", usertext.Count(late, "step", "steps"))
	}
	return nil
}

func (p *plan) warnOfOtherTenants(ctx context.Context) error {
	if p.opts.Run != 0 || !p.isForHost {
		return nil
	}
	tenants, err := p.log.Ledger.Tenants(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(tenants, func(t string) bool { return t == p.log.Tenant })
	if len(others) > 0 {
		p.warn("Not searched: the other tenants, %.200s.", strings.Join(others, ", "))
	}
	return nil
}

// Unreached lists what an erasure leaves behind.
func Unreached() []string {
	return []string{
		"each event's time, actor, action and target, and each run's session id, source and number of steps",
		"a session's history, which has only its id, times and fixed codes",
		"what other steps' content in the vault says of the same things, which `deedlog calls --grep` finds in calls",
		"the keyed hashes that keep steps from being imported again: with keys/secret they tie a transcript to its events",
		"exports, capsules, proofs and disclosures that were made earlier",
		"what was forwarded to a SIEM or to Slack",
		"backups and copies of the ledger's folder, and what the disk or a snapshot keeps of deleted data",
		"the agent's own transcripts, and history that it copied into another session",
		"the same steps from another sender, which can record again what was erased",
		"a token's owner in the list of tokens, which ties the owner to each event's actor, and steps that wait in a host's spool",
		"a person's name and groups, which a server keeps encrypted while their sign-in or a token of their login lasts",
		"with PostgreSQL, its write-ahead log and that log's archives, and the logs of its server",
		"with PostgreSQL, the times and keyed hashes by which the steps were listed, until it reuses their space",
		"tables of your own in the ledger's database",
	}
}
