package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// A logCheck is the check of one tenant.
type logCheck struct {
	log      ledger.Log
	findings *sequence.Findings

	// What the key folder and other hosts vouch for.
	public       *keyring.Public
	signed       merkle.Frontier
	acknowledged keyring.Head
	reached      uint64
	pruned       ledger.Pruning

	// The events that have a row in another table.
	opened, sealed, transitions uint64
}

// errPrunedMeanwhile says that a check must start again, since its findings may only be of what has left the database.
var errPrunedMeanwhile = errors.New("events were pruned during the check")

func checkLog(ctx context.Context, log ledger.Log, progress func(done, total int64), findings *sequence.Findings) (verify.Range, error) {
	pruned, err := log.Pruning(ctx)
	if err != nil {
		return verify.Range{}, err
	}
	foundBefore := findings.Total()
	c := &logCheck{log: log, findings: findings, pruned: pruned}
	checked, err := c.run(ctx, progress)
	if err == nil && findings.Total() == foundBefore {
		return checked, nil
	}
	if now, _ := log.Pruning(ctx); now.Seq > pruned.Seq {
		return checked, errPrunedMeanwhile
	}
	return checked, err
}

func (c *logCheck) run(ctx context.Context, progress func(done, total int64)) (verify.Range, error) {
	log, findings := c.log, c.findings
	// What is vouched for is read before the head, and the keys to verify with after it, so
	// that a checkpoint or rotation meanwhile is no alarm.
	if err := c.readVouchedFor(ctx); err != nil {
		return verify.Range{}, err
	}
	head, err := log.Head(ctx)
	if err != nil {
		return verify.Range{}, err
	}
	trust, err := c.readTrust(ctx)
	if err != nil {
		return verify.Range{}, err
	}
	sum, err := c.scan(ctx, trust, head.Seq, progress)
	if err != nil {
		return verify.Range{}, err
	}
	if head.Seq < c.reached {
		const text = "the tenant once had %d events, and the database has %d; was it restored from an old backup?"
		findings.Add(c.finding(sequence.TailTruncated, head.Seq+1, fmt.Sprintf(text, c.reached, head.Seq)))
	}
	return verify.Range{
		StartsMidChain: c.pruned.To > 0,
		FromSeq:        sum.FromSeq,
		ToSeq:          sum.ToSeq,
		FirstAt:        sum.FirstAt,
		LastAt:         sum.LastAt,
		Withheld:       sum.Withheld,
		Erased:         sum.Erased,
		SealedRuns:     sum.SealedRuns,
		PartialRuns:    sum.PartialRuns,
	}, nil
}

func (c *logCheck) finding(reason string, seq uint64, detail string) sequence.Finding {
	return sequence.Finding{Reason: reason, Tenant: c.log.Tenant, Seq: seq, Detail: detail}
}

func (c *logCheck) readVouchedFor(ctx context.Context) error {
	l, tenant := c.log.Ledger, c.log.Tenant
	mark, err := l.Keyring.Mark(tenant)
	if err != nil {
		return err
	}
	acknowledged, err := l.Keyring.Head(tenant)
	if err != nil {
		return err
	}
	c.public, err = l.Keyring.Read()
	if err != nil {
		return err
	}
	seenByOthers, err := l.StoredShortfalls(ctx)
	if err != nil {
		return err
	}
	retired, err := c.log.Retirement(ctx)
	if err != nil {
		return err
	}
	if retired != nil {
		// Its loss is on record, and what was kept must still be there.
		c.signed = merkle.SHA256.Empty()
		c.reached = retired.KeptSeq
		return nil
	}
	rotatedAt, _ := c.public.Reached(tenant)
	c.signed = mark.Tree
	c.acknowledged = acknowledged
	c.reached = max(rotatedAt, mark.Reached(), acknowledged.Seq, seenByOthers[tenant].Reached)
	return nil
}

// readTrust returns nil for a tenant that began under a key which this host lacks. Only its
// hashes can then be checked.
func (c *logCheck) readTrust(ctx context.Context) (*format.Trust, error) {
	trust, err := c.log.Pinned(ctx)
	if errors.Is(err, ledger.ErrOldKeys) {
		trust, err = c.trustIfItSignedFirst(ctx, trust)
	}
	if err != nil {
		return nil, err
	}
	if why := c.log.MissedKeyLoss(ctx, c.public); why != nil {
		c.findings.Add(c.finding(sequence.KeyNotPinned, 1, hint.Text(why)))
	}
	return trust, nil
}

func (c *logCheck) trustIfItSignedFirst(ctx context.Context, trust *format.Trust) (*format.Trust, error) {
	first, err := c.log.Event(ctx, c.pruned.To+1)
	if err != nil {
		return nil, err
	}
	signedIt := func(k format.EventKey) bool { return k.Key.Verify(first.Signed(), first.Sig) }
	if slices.ContainsFunc(trust.EventKeys, signedIt) {
		return trust, nil
	}
	c.findings.Add(c.finding(sequence.KeyNotPinned, 1, "this host lacks the key that signed it"))
	return nil, nil
}

// scan checks the events up to head, and if they are sound, the tables that are derived from them.
func (c *logCheck) scan(ctx context.Context, trust *format.Trust, head uint64, progress func(done, total int64)) (sequence.Summary, error) {
	tick := ledger.Ticker(progress, head-min(c.pruned.To, head))
	foundBefore := c.findings.Total()
	isSound := func() bool { return c.findings.Total() == foundBefore }
	start, err := c.scanPruned(ctx)
	if err != nil || start.Tree.Size() != c.pruned.To {
		return sequence.Summary{}, err
	}
	sum, err := c.log.Scan(ctx, c.findings, ledger.Scan{
		Config:    sequence.Config{Trust: trust, From: c.pruned.To + 1, Prev: &start.Last},
		To:        head,
		Start:     start.Tree,
		WholeMeta: true,
		Listings:  true,
		Visit: func(e *format.Event, tree merkle.Frontier) error {
			c.compare(e.Seq, e.Hash, tree, isSound)
			c.count(e)
			tick()
			return nil
		},
	})
	if err != nil || !isSound() {
		return sum, err
	}
	return sum, c.checkTables(ctx, head)
}

// scanPruned checks what is left of the pruned events, and returns the mark at their end.
func (c *logCheck) scanPruned(ctx context.Context) (keyring.Mark, error) {
	state, err := c.log.Ledger.Store.PruneState(ctx, c.log.Tenant)
	if err != nil {
		return keyring.Mark{}, err
	}
	switch {
	case state.PrunedTo > c.pruned.To:
		c.mismatch(state.PrunedTo, "the tables count this event as pruned, and no signed event says so")
	case state.PrunedTo < c.pruned.To:
		c.mismatch(c.pruned.To, "this event is pruned, and the tables do not count it so")
	}
	return c.log.ScanPruned(ctx, c.findings, ledger.PrunedScan{
		Pruning: c.pruned,
		Reached: func(hash format.Hash, tree merkle.Frontier) {
			c.compare(tree.Size(), hash, tree, func() bool { return true })
		},
		Visit: func(e *format.Event) error {
			c.count(e)
			return nil
		},
	})
}

// compare holds an event, and the tree up to it, against what the key folder remembers.
func (c *logCheck) compare(seq uint64, hash format.Hash, tree merkle.Frontier, isSound func() bool) {
	isAtMark := seq == c.signed.Size() && tree.Size() == seq
	if isAtMark && !tree.Equal(c.signed) {
		const detail = "the events up to here are not those for which a checkpoint was signed"
		c.findings.AddAfter(seq, c.finding(sequence.LogInconsistent, seq, detail))
	}
	if seq == c.acknowledged.Seq && hash != c.acknowledged.Hash && isSound() {
		const detail = "it is not the event that was recorded here; was the database restored from an old backup?"
		c.findings.AddAfter(seq, c.finding(sequence.LogInconsistent, seq, detail))
	}
}

func (c *logCheck) count(e *format.Event) {
	switch {
	case e.Action == format.ActionRunOpen:
		c.opened++
	case e.Action == format.ActionRunSeal:
		c.sealed++
	case strings.HasPrefix(e.Action, format.SessionPrefix):
		c.transitions++
	}
}

func (c *logCheck) mismatch(seq uint64, detail string) {
	c.findings.Add(c.finding(sequence.IndexMismatch, seq, detail))
}

func (c *logCheck) checkTables(ctx context.Context, head uint64) error {
	t, err := c.log.Ledger.Store.Tenant(ctx, c.log.Tenant)
	if err != nil {
		return err
	}
	if err := t.Check(c.log.Tenant); err != nil {
		c.mismatch(0, hint.Text(err))
	}
	if err := c.checkRuns(ctx, head); err != nil {
		return err
	}
	if err := c.checkPrunedTokens(ctx); err != nil {
		return err
	}
	return c.checkHistory(ctx, head)
}

// checkPrunedTokens finds a token that has ended and is back, since its revocation has left the database.
func (c *logCheck) checkPrunedTokens(ctx context.Context) error {
	if c.pruned.To == 0 {
		return nil
	}
	tokens, err := c.log.Ledger.Store.Tokens(ctx, c.log.Tenant)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if token.RevokedBy == 0 && !c.pruned.Keeps(token.CreatedBy) {
			c.mismatch(token.CreatedBy, "the token of this event had ended when it was pruned, and is back in the list of tokens")
		}
	}
	return nil
}

func (c *logCheck) checkRuns(ctx context.Context, head uint64) error {
	database := c.log.Ledger.Store
	var opened, sealed uint64
	for run, err := range database.Runs(ctx, c.log.Tenant, store.RunQuery{}) {
		if err != nil {
			return err
		}
		if !database.HasValidMAC(c.log.Tenant, run) || !run.Filed() {
			c.mismatch(run.ID, "the state of this run was changed outside deedlog")
		}
		if !c.pruned.Keeps(run.ID) {
			c.mismatch(run.ID, "this run is pruned, and is back in the list of runs")
		}
		if run.ID <= head {
			opened++
		}
		if run.SealSeq != 0 && run.SealSeq <= head {
			sealed++
		}
	}
	if opened != c.opened || sealed != c.sealed {
		c.mismatch(0, "the list of runs does not have the runs and seals that the events have")
	}
	return nil
}

func (c *logCheck) checkHistory(ctx context.Context, head uint64) error {
	var transitions uint64
	for t, err := range c.log.Ledger.Store.History(ctx, c.log.Tenant, "", 0) {
		if err != nil {
			return err
		}
		if !t.Sound() {
			c.mismatch(t.AuditSeq, "this entry of a session's history is not what its event says")
		}
		if !c.pruned.Keeps(t.AuditSeq) {
			c.mismatch(t.AuditSeq, "this transition is pruned, and is back in its session's history")
		}
		if t.AuditSeq <= head {
			transitions++
		}
	}
	if transitions != c.transitions {
		c.mismatch(0, "the sessions' history does not have the transitions that the events have")
	}
	return nil
}
