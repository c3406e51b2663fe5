package recovery

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// Check verifies the database against the ledger's own keys, the checkpoints that it has signed
// and the events that it has acknowledged. It writes nothing, but halts all hosts if events are lost.
func Check(ctx context.Context, l *ledger.Ledger, opts record.CheckOptions) (*verify.Report, error) {
	tenants, err := tenantsToCheck(ctx, l, opts.Tenants)
	if err != nil {
		return nil, err
	}
	report := &verify.Report{Ledger: l.Name(), Findings: []verify.Finding{}}
	findings, err := checkLogs(ctx, l, tenants, opts, report)
	for errors.Is(err, errPrunedMeanwhile) {
		findings, err = checkLogs(ctx, l, tenants, opts, report)
	}
	if err != nil {
		return nil, err
	}
	// Damage comes first. Short of that, old keys are why something is not established.
	if !findings.Damaged() {
		if err := l.CheckKeysAreNew(ctx); err != nil {
			return nil, err
		}
	}
	if findings.Damaged() && l.CheckOutsideMutate(ctx) == nil {
		_ = l.HaltAllHosts(ctx) // which a copy that is read-only refuses, and the report says what is lost
	}

	for _, f := range findings.List() {
		report.Findings = append(report.Findings, verify.Finding(f))
	}
	report.TotalFindings = findings.Total()
	report.Claims = verify.Claims{
		Integrity:    verify.Unproven,
		Authenticity: verify.Unproven,
		Completeness: verify.Unproven,
		Time:         verify.Unproven,
	}
	switch {
	case findings.Damaged():
		report.Verdict = verify.Failed
	case findings.Total() > 0:
		report.Verdict = verify.NotEstablished
	default:
		report.Verdict = verify.Verified
		report.Claims.Integrity = verify.Proven
		report.Claims.Authenticity = verify.Proven
	}
	return report, nil
}

func checkLogs(
	ctx context.Context, l *ledger.Ledger, tenants []string, opts record.CheckOptions, report *verify.Report,
) (findings *sequence.Findings, err error) {
	findings = new(sequence.Findings)
	report.Ranges = map[string]verify.Range{}
	for _, tenant := range tenants {
		report.Ranges[tenant], err = checkLog(ctx, l.Log(tenant), opts.Progress, findings)
		if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

func tenantsToCheck(ctx context.Context, l *ledger.Ledger, named []string) ([]string, error) {
	known, err := knownTenants(ctx, l)
	if err != nil {
		return nil, err
	}
	if len(named) == 0 {
		return exceptWrittenOff(ctx, l, known)
	}
	for _, tenant := range named {
		if !slices.Contains(known, tenant) {
			return nil, l.Log(tenant).ErrNoEvents()
		}
	}
	return sortedSet(named), nil
}

// knownTenants returns, sorted, the tenants that have events or once had.
func knownTenants(ctx context.Context, l *ledger.Ledger) ([]string, error) {
	stored, err := l.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	marked, err := l.Keyring.MarkedTenants()
	if err != nil {
		return nil, err
	}
	retired, err := l.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	return sortedSet(slices.Concat(stored, marked, namesOf(retired))), nil
}

// exceptWrittenOff leaves out the tenants that were retired as damaged, whose alarm would never end.
func exceptWrittenOff(ctx context.Context, l *ledger.Ledger, tenants []string) ([]string, error) {
	retired, err := l.Retirements(ctx)
	if err != nil {
		return nil, err
	}
	isWrittenOff := func(tenant string) bool { return retired[tenant] != nil && retired[tenant].Damaged }
	return slices.DeleteFunc(tenants, isWrittenOff), nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func namesOf[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }
