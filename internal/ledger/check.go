package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// Check verifies the database against the ledger's own keys, the checkpoints that it
// has signed and the events that it has acknowledged. It writes nothing, but halts all hosts if events are lost. It serves the operator: an auditor, who
// does not trust this folder, verifies an export.
func (l *Ledger) Check(ctx context.Context, opts CheckOptions) (*verify.Report, error) {
	tenants, err := l.checkable(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range opts.Tenants {
		if !slices.Contains(tenants, tenant) {
			return nil, errNoEvents(tenant)
		}
	}
	if len(opts.Tenants) > 0 {
		tenants = opts.Tenants
	} else if tenants, err = l.exceptWrittenOff(ctx, tenants); err != nil {
		return nil, err
	}
	report := &verify.Report{Ledger: l.name, Findings: []verify.Finding{}, Ranges: map[string]verify.Range{}}
	var findings sequence.Findings
	for _, tenant := range slices.Compact(slices.Sorted(slices.Values(tenants))) {
		if report.Ranges[tenant], err = l.checkTenant(ctx, tenant, opts.Progress, &findings); err != nil {
			return nil, err
		}
	}
	// Damage comes first. Short of that, old keys are why something is not established.
	if !findings.Damaged() {
		if err := l.checkKeysAreNew(ctx); err != nil {
			return nil, err
		}
	}
	if findings.Damaged() && !l.withinMutate(ctx) {
		_ = l.haltAllHosts(ctx) // which a copy that is read-only refuses, and the report says what is lost
	}
	for _, f := range findings.List() {
		report.Findings = append(report.Findings, verify.Finding(f))
	}
	report.TotalFindings = findings.Total()
	report.Claims = verify.Claims{Integrity: verify.Unproven, Authenticity: verify.Unproven, Completeness: verify.Unproven, Time: verify.Unproven}
	switch {
	case findings.Damaged():
		report.Verdict = verify.Failed
	case findings.Total() > 0:
		report.Verdict = verify.NotEstablished
	default:
		report.Verdict, report.Claims.Integrity, report.Claims.Authenticity = verify.Verified, verify.Proven, verify.Proven
	}
	return report, nil
}

// checkable returns, sorted, the tenants that have events or once had.
func (l *Ledger) checkable(ctx context.Context) ([]string, error) {
	stored, storedErr := l.store.Tenants(ctx)
	marked, markedErr := l.keys.MarkedTenants()
	retired, retiredErr := l.retirements(ctx)
	tenants := slices.AppendSeq(slices.Concat(stored, marked), maps.Keys(retired))
	return slices.Compact(slices.Sorted(slices.Values(tenants))), cmp.Or(storedErr, markedErr, retiredErr)
}

func (l *Ledger) checkTenant(ctx context.Context, tenant string, progress func(done, total int64), findings *sequence.Findings) (verify.Range, error) {
	// What the key folder vouches for is read before the head, and the keys to
	// verify with after it, so that a checkpoint or rotation meanwhile is no alarm.
	mark, err := l.keys.Mark(tenant)
	if err != nil {
		return verify.Range{}, err
	}
	acknowledged, err := l.keys.Head(tenant)
	if err != nil {
		return verify.Range{}, err
	}
	public, err := l.keys.Read()
	if err != nil {
		return verify.Range{}, err
	}
	lacking, err := l.storedShortfalls(ctx) // which other hosts have seen
	if err != nil {
		return verify.Range{}, err
	}
	reached, _ := public.Reached(tenant)
	reached = max(reached, mark.Reached(), acknowledged.Seq, lacking[tenant].Reached)
	if r, err := l.retirement(ctx, tenant); err != nil {
		return verify.Range{}, err
	} else if r != nil {
		// Its loss is on record, and what was kept must still be there.
		reached, mark.Tree, acknowledged = r.KeptSeq, merkle.SHA256.Empty(), keyring.Head{}
	}
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return verify.Range{}, err
	}
	trust, err := l.pinned(ctx, tenant)
	if errors.Is(err, errOldKeys) {
		// A tenant that began under a key which this host lacks has only its hashes checked.
		var first *store.Row
		if first, err = l.store.Event(ctx, tenant, 1); err == nil && !slices.ContainsFunc(trust.EventKeys, func(k format.EventKey) bool { return k.Key.Verify(first.Signed(), first.Sig) }) {
			findings.Add(sequence.Finding{Reason: sequence.KeyNotPinned, Tenant: tenant, Seq: 1, Detail: "this host lacks the key that signed it"})
			trust = nil
		}
	}
	if err != nil {
		return verify.Range{}, err
	}
	if why := l.missedKeyLoss(ctx, public, tenant); why != "" {
		findings.Add(sequence.Finding{Reason: sequence.KeyNotPinned, Tenant: tenant, Seq: 1, Detail: why})
	}
	tick, before := ticker(progress, head.Seq), findings.Total()
	actions := map[string]uint64{}
	sum, err := l.scan(ctx, scan{
		Config: sequence.Config{Tenant: tenant, Trust: trust, From: 1},
		to:     head.Seq, start: merkle.SHA256.Empty(), wholeMeta: true, listings: true,
		visit: func(e *format.Event, tree merkle.Frontier) error {
			if e.Seq == mark.Tree.Size() && tree.Size() == e.Seq && !tree.Equal(mark.Tree) {
				findings.AddAfter(e.Seq, sequence.Finding{Reason: sequence.LogInconsistent, Tenant: tenant, Seq: e.Seq,
					Detail: "the events up to here are not those for which a checkpoint was signed"})
			}
			if e.Seq == acknowledged.Seq && e.Hash != acknowledged.Hash && findings.Total() == before {
				findings.AddAfter(e.Seq, sequence.Finding{Reason: sequence.LogInconsistent, Tenant: tenant, Seq: e.Seq,
					Detail: "it is not the event that was recorded here; was the database restored from an old backup?"})
			}
			if e.Action == format.ActionRunOpen || e.Action == format.ActionRunSeal {
				actions[e.Action]++
			} else if strings.HasPrefix(e.Action, format.SessionPrefix) {
				actions[format.SessionPrefix]++
			}
			tick()
			return nil
		},
	}, findings)
	if err == nil && findings.Total() == before {
		err = l.checkIndexes(ctx, tenant, head.Seq, actions, findings)
	}
	if head.Seq < reached {
		findings.Add(sequence.Finding{Reason: sequence.TailTruncated, Tenant: tenant, Seq: head.Seq + 1,
			Detail: fmt.Sprintf("the tenant once had %d events, and the database has %d; was it restored from an old backup?", reached, head.Seq)})
	}
	return verify.Range{
		FromSeq: sum.FromSeq, ToSeq: sum.ToSeq, FirstAt: sum.FirstAt, LastAt: sum.LastAt,
		Withheld: sum.Withheld, Erased: sum.Erased, SealedRuns: sum.SealedRuns, PartialRuns: sum.PartialRuns,
	}, err
}

// checkIndexes compares the tables that are derived from a tenant's events with
// the number of openings, seals and transitions up to head.
func (l *Ledger) checkIndexes(ctx context.Context, tenant string, head uint64, actions map[string]uint64, findings *sequence.Findings) error {
	report := func(seq uint64, detail string) {
		findings.Add(sequence.Finding{Reason: sequence.IndexMismatch, Tenant: tenant, Seq: seq, Detail: detail})
	}
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil {
		return err
	}
	if err := t.Check(tenant); err != nil {
		report(0, err.Error())
	}
	var opened, sealed uint64
	for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{}) {
		if err != nil {
			return err
		}
		if !l.store.Wrote(tenant, run) || !run.Filed() {
			report(run.ID, "the state of this run was changed outside deedlog")
		}
		if run.ID <= head {
			opened++
		}
		if run.SealSeq != 0 && run.SealSeq <= head {
			sealed++
		}
	}
	if opened != actions[format.ActionRunOpen] || sealed != actions[format.ActionRunSeal] {
		report(0, "the list of runs does not have the runs and seals that the events have")
	}
	var transitions uint64
	for t, err := range l.store.History(ctx, tenant, "", 0) {
		if err != nil {
			return err
		}
		if !t.Sound() {
			report(t.AuditSeq, "this entry of a session's history is not what its event says")
		}
		if t.AuditSeq <= head {
			transitions++
		}
	}
	if transitions != actions[format.SessionPrefix] {
		report(0, "the sessions' history does not have the transitions that the events have")
	}
	return nil
}
