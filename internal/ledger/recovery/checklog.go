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

	// The events that have a row in another table.
	opened, sealed, transitions uint64
}

func checkLog(ctx context.Context, log ledger.Log, progress func(done, total int64), findings *sequence.Findings) (verify.Range, error) {
	c := &logCheck{log: log, findings: findings}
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
		FromSeq:     sum.FromSeq,
		ToSeq:       sum.ToSeq,
		FirstAt:     sum.FirstAt,
		LastAt:      sum.LastAt,
		Withheld:    sum.Withheld,
		Erased:      sum.Erased,
		SealedRuns:  sum.SealedRuns,
		PartialRuns: sum.PartialRuns,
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
	first, err := c.log.Event(ctx, 1)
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
	tick := ledger.Ticker(progress, head)
	foundBefore := c.findings.Total()
	isSound := func() bool { return c.findings.Total() == foundBefore }
	sum, err := c.log.Scan(ctx, c.findings, ledger.Scan{
		Config:    sequence.Config{Trust: trust, From: 1},
		To:        head,
		Start:     merkle.SHA256.Empty(),
		WholeMeta: true,
		Listings:  true,
		Visit: func(e *format.Event, tree merkle.Frontier) error {
			isAtMark := e.Seq == c.signed.Size() && tree.Size() == e.Seq
			if isAtMark && !tree.Equal(c.signed) {
				const detail = "the events up to here are not those for which a checkpoint was signed"
				c.findings.AddAfter(e.Seq, c.finding(sequence.LogInconsistent, e.Seq, detail))
			}
			if e.Seq == c.acknowledged.Seq && e.Hash != c.acknowledged.Hash && isSound() {
				const detail = "it is not the event that was recorded here; was the database restored from an old backup?"
				c.findings.AddAfter(e.Seq, c.finding(sequence.LogInconsistent, e.Seq, detail))
			}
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
	return c.checkHistory(ctx, head)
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
		if t.AuditSeq <= head {
			transitions++
		}
	}
	if transitions != c.transitions {
		c.mismatch(0, "the sessions' history does not have the transitions that the events have")
	}
	return nil
}
