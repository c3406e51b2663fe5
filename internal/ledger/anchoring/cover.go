package anchoring

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// This file gets the checkpoints that evidence needs: those that the trust file's witnesses, if it
// has any, have cosigned.

// Checkpoint returns a signed note that commits to all of a tenant's events. It asks the witnesses
// only if the options say so.
func Checkpoint(ctx context.Context, t *ledger.Tenant, opts record.CheckpointOptions) ([]byte, error) {
	log := t.Log()
	if !opts.Witnessed {
		c, err := log.Checkpoint(ctx, opts)
		if err != nil {
			return nil, err
		}
		return []byte(c.Note), nil
	}
	head, _, err := log.EvidenceHead(ctx)
	if err != nil {
		return nil, err
	}
	c, err := Cover(ctx, log, head.Seq, opts.Progress)
	if err != nil {
		return nil, err
	}
	if opts.Warn != nil {
		for _, warning := range c.Warnings {
			opts.Warn(warning)
		}
	}
	return []byte(c.Note), nil
}

// Cover returns a checkpoint over the events up to seq that has all that the
// trust file requires, the witnesses' quorum included.
func Cover(ctx context.Context, log ledger.Log, seq uint64, progress func(done, total int64)) (*ledger.Checkpoint, error) {
	j := &job{log: log}
	public, err := j.readKeys()
	if err != nil {
		return nil, err
	}
	if public.Trust.WitnessQuorum == 0 {
		return log.CoverUpTo(ctx, seq, progress)
	}
	retired, err := log.Retirement(ctx)
	if err != nil {
		return nil, err
	}
	// Once before the lock, which is held while a witness is slow.
	if j.readCosigned(ctx, &public.Trust) >= seq {
		return &j.last.Checkpoint, nil
	}
	if retired != nil {
		j.checkpoint, err = log.CoverUpTo(ctx, seq, progress)
		if err != nil {
			return nil, err
		}
		return j.cosignRetired(ctx, retired)
	}

	unlock, err := j.lock(ctx, format.AnchorWitness)
	if err != nil {
		return nil, err
	}
	defer unlock()
	cosigned := j.readCosigned(ctx, &public.Trust)
	if cosigned >= seq {
		return &j.last.Checkpoint, nil
	}
	j.checkpoint, err = log.CoverUpTo(ctx, seq, progress)
	if err != nil {
		return nil, err
	}
	anchor, err := j.run(ctx, format.AnchorWitness, cosigners{})
	if err != nil && cosigned > 0 {
		return nil, remedy.ExportCosigned.For(fmt.Errorf("%w\nThe events up to %d are cosigned already", err, cosigned), cosigned)
	}
	if err != nil {
		return nil, err
	}
	return &ledger.Checkpoint{Checkpoint: j.checkpoint.Checkpoint, Note: anchor.Checkpoint, Warnings: anchor.Warnings}, nil
}

// readCosigned sets j.last to the newest anchor by witnesses. It returns how many events that
// covers, or 0 unless it meets the trust file.
func (j *job) readCosigned(ctx context.Context, trust *format.Trust) uint64 {
	j.last, _ = newest(ctx, j.log, format.AnchorWitness) // a new one mends a damaged one
	if j.last == nil || !j.log.Meets(j.last.parsed, trust) {
		return 0
	}
	return j.last.Size
}

// cosignRetired has the witnesses cosign a retired tenant's last checkpoint, if it needs that. Their
// quorum says that the tenant is complete, so they are not asked for one that may have lost events.
func (j *job) cosignRetired(ctx context.Context, r *ledger.Retirement) (*ledger.Checkpoint, error) {
	c := j.checkpoint
	isCosigned, err := j.log.SignedAsNow(c.Note)
	if err != nil || isCosigned {
		return c, err
	}
	mark, err := j.log.Ledger.Keyring.Mark(j.log.Tenant)
	if err != nil {
		return nil, err
	}
	why := "it has lost events, or may have"
	isInDoubt := r.Unsure || r.Damaged || r.Forked
	coversAll := c.Size >= max(r.LastSeq, mark.Reached())
	if coversAll && !isInDoubt {
		got, err := cosigners{}.attest(ctx, j)
		if err == nil {
			return &ledger.Checkpoint{Checkpoint: c.Checkpoint, Note: got.note, Warnings: got.warnings}, nil
		}
		why = oneLine(err)
	}
	warning := fmt.Sprintf("The witnesses have not cosigned the end of the retired tenant %s, since %s. "+
		"Under a trust file that demands them, the verdict is requirement-unmet.", j.log.Tenant, why)
	if j.last != nil {
		warning += fmt.Sprintf(" They did cosign the events up to %d.", j.last.Size)
	}
	c.Warnings = append(c.Warnings, warning)
	return c, nil
}

func oneLine(err error) string { return strings.ReplaceAll(hint.Text(err), "\n", "; ") }

// readingPatience is how long a reader waits for the witnesses.
const readingPatience = 5 * time.Second

// CoverForReading is [Cover] for an archive that is not handed over. If the witnesses or a
// key off the host do not sign, it does without them, and warns.
func CoverForReading(ctx context.Context, log ledger.Log, seq uint64, progress func(done, total int64)) (*ledger.Checkpoint, error) {
	plain, err := log.CoverUpTo(ctx, seq, progress)
	if failure, isOffHost := errors.AsType[ledger.OffHostError](err); isOffHost && ctx.Err() == nil {
		failure.Partial.Warnings = []string{hint.Sprintf("The newest events are not signed by every key yet: %v.", failure)}
		return failure.Partial, nil
	}
	if err != nil {
		return nil, err
	}
	hurried, cancel := context.WithTimeoutCause(ctx, readingPatience, fmt.Errorf("they gave no answer in %v", readingPatience))
	defer cancel()
	witnessed, err := Cover(hurried, log, seq, nil)
	if err == nil || ctx.Err() != nil {
		return witnessed, err
	}
	cause := hint.Text(err)
	if short, isShort := errors.AsType[quorumError](err); isShort {
		if short.disputed { // then this may not be the ledger's history at all
			return nil, short
		}
		cause = oneLine(short)
	}
	plain.Warnings = []string{"The witnesses have not cosigned the newest events: " + cause}
	return plain, nil
}
