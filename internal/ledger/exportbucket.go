package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// A bucketExport adds to a bucket the events that it lacks.
type bucketExport struct {
	*export
	bucket    *cloud.Bucket
	retention cloud.Retention
}

func (x *export) toBucket(ctx context.Context, url string) (exported []Exported, err error) {
	b := bucketExport{export: x}
	switch {
	case x.FromSeq != 0 || x.ToSeq != 0 || x.Period != "" || len(x.Checkpoints) > 0:
		err = errors.New("a bucket gets all events that it lacks, so it takes no range, period or checkpoint")
	case x.RetainUntil.IsZero() && x.Governance:
		err = errors.New("governance mode needs a time for which to retain")
	case x.RetainUntil.IsZero():
	case !x.RetainUntil.After(time.Now()):
		err = errors.New("the retention would have ended already")
	default:
		b.retention = cloud.Retention{Mode: cloud.Compliance, Until: x.RetainUntil.Add(time.Second - 1).Truncate(time.Second).UTC()}
		if x.Governance {
			b.retention.Mode = cloud.Governance
		}
	}
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	if b.bucket, err = cloud.OpenBucket(ctx, url); err != nil {
		return nil, err
	}
	defer b.bucket.Close()
	switch lock, err := b.bucket.Lock(ctx); {
	case err != nil:
		return nil, err
	case !lock.Enabled:
		return nil, fmt.Errorf("%s has no Object Lock, so nothing in it would be safe from deletion; turn that on, or make a bucket with it", b.bucket)
	case !lock.HasDefault && x.RetainUntil.IsZero():
		return nil, errkind.Invalid.Mark(fmt.Errorf("%s has no default retention; say how long to lock the events, as with --retain 7y", b.bucket))
	}
	if err := x.ledger.rememberPlace(ctx, keyring.Exports, url); err != nil {
		return nil, err
	}
	exported = make([]Exported, len(x.Tenants))
	for i, tenant := range x.Tenants {
		if exported[i], err = b.extend(ctx, tenant); err != nil {
			return nil, err
		}
	}
	return exported, nil
}

func (b bucketExport) extend(ctx context.Context, tenant string) (Exported, error) {
	head, key, err := b.ledger.settle(ctx, tenant)
	if err != nil {
		return Exported{}, err
	}
	stored, err := archive.List(ctx, b.bucket, tenant+"/")
	if err != nil {
		return Exported{}, err
	}
	end, endCover, err := b.endOf(ctx, stored)
	done := Exported{Tenant: tenant, FromSeq: end + 1, ToSeq: end, Versions: map[string]string{}}
	if err != nil {
		return done, err
	}
	if news, err := b.hasNews(ctx, tenant, end, endCover); err != nil || !news {
		return done, err
	}
	cover, err := b.ledger.evidenceCover(ctx, tenant, head.Seq, b.Progress)
	if err != nil {
		return done, err
	}
	last, key, err := b.ledger.endAt(ctx, tenant, cover, head.Seq, key)
	done.Warnings = cover.warnings
	for t := (tenantExport{tenant, key, cover, ticker(b.Progress, last-end)}); err == nil && done.ToSeq < last; {
		err = b.addSegment(ctx, &done, last, t)
	}
	if err != nil {
		err = fmt.Errorf("%w\nThe bucket has the events of tenant %s up to %d, and the same command goes on from there", err, tenant, done.ToSeq)
	}
	return done, err
}

// hasNews keeps an export from being followed by another of only its own checkpoint. But
// the bucket must verify under the trust file of today, and with the newest checkpoint.
func (b bucketExport) hasNews(ctx context.Context, tenant string, end uint64, cover string) (bool, error) {
	if current, err := b.ledger.signedAsNow(tenant, cover); err != nil || !current {
		return true, err
	}
	if signed, err := b.ledger.signedTree(ctx, tenant, format.MaxSeq); err != nil || signed.Size() > end {
		return true, err
	}
	for _, kind := range []string{format.AnchorTimestamp, format.AnchorEVM} {
		for _, err := range b.ledger.store.Anchors(ctx, tenant, kind, end) {
			return true, err
		}
	}
	news, err := b.ledger.store.FirstNews(ctx, tenant, end)
	return news != nil, err
}

// endOf returns the last event and the cover of the last whole segment, if that is of this
// ledger's history.
func (b bucketExport) endOf(ctx context.Context, stored []archive.Stored) (end uint64, cover string, err error) {
	whole := slices.DeleteFunc(slices.Clone(stored), func(s archive.Stored) bool { return len(s.Manifests) == 0 })
	if len(whole) == 0 {
		return 0, "", nil
	}
	last := slices.MaxFunc(whole, func(a, b archive.Stored) int { return cmp.Compare(a.To, b.To) })
	file, err := last.Manifest(ctx, b.bucket)
	head, headErr := b.ledger.store.Head(ctx, last.Tenant)
	if err := cmp.Or(err, headErr); err != nil {
		return 0, "", err
	}
	m, err := format.ParseManifest(file.Data)
	if err == nil && m.Origin != format.Origin(b.ledger.name, last.Tenant) {
		err = fmt.Errorf("it is of %.140q, and each ledger needs a prefix of its own", m.Origin)
	} else if err == nil {
		hashes, readErr := b.ledger.store.Hashes(ctx, last.Tenant, format.Span{From: last.To, To: last.To})
		if readErr != nil {
			return 0, "", readErr
		} else if !slices.Equal(hashes, []format.Hash{m.LastHash}) {
			err = fmt.Errorf("it is of another history than the ledger's %d events: the ledger has been restored or rewritten, or someone else writes there", head.Seq)
		}
	}
	if err != nil {
		return 0, "", errkind.Conflict.Mark(fmt.Errorf("nothing is added after %s/%s: %w\nThat file is locked, so go on under a new prefix", b.bucket, file.Name, err))
	}
	return last.To, m.Cover, nil
}

// addSegment looks again under a lock, since two segments that overlap would spoil the
// archive for as long as they are retained.
func (b bucketExport) addSegment(ctx context.Context, done *Exported, head uint64, t tenantExport) error {
	unlock, err := b.ledger.exclusive(ctx, "export", done.Tenant)
	if err != nil {
		return err
	}
	defer unlock()
	span := format.Span{From: done.ToSeq + 1, To: done.ToSeq + min(b.SegmentEvents, head-done.ToSeq)}
	name := span.EventsFile()
	begun, err := archive.List(ctx, b.bucket, done.Tenant+"/"+name[:strings.LastIndexByte(name, '-')+1])
	if err != nil {
		return err
	}
	if end, _, err := b.endOf(ctx, begun); err != nil || end != 0 {
		done.ToSeq = max(done.ToSeq, end)
		return err
	}
	if len(begun) > 0 && begun[0].To <= head {
		span = begun[0].Span
	}
	upload := archive.NewUpload(ctx, b.bucket, b.retention)
	defer upload.Discard()
	if _, err := b.writeSpan(ctx, upload, span, span.To-span.From+1, t); err != nil {
		return err
	}
	if err := upload.Publish(); err != nil {
		return err
	}
	done.ToSeq = span.To
	maps.Copy(done.Versions, upload.Versions)
	const liftable = "The bucket's own rule locks in governance mode, which those whom it allows can lift. With --retain nobody can."
	if upload.Governed && !b.Governance && !slices.Contains(done.Warnings, liftable) {
		done.Warnings = append(done.Warnings, liftable)
	}
	return nil
}
