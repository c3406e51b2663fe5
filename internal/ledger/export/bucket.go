package export

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// A bucketExport adds to a bucket the events that it lacks.
type bucketExport struct {
	*export
	bucket    *cloud.Bucket
	retention cloud.Retention
}

func (x *export) toBucket(ctx context.Context, url string) ([]record.Exported, error) {
	if x.FromSeq != 0 || x.ToSeq != 0 || x.Period != "" || len(x.Checkpoints) > 0 {
		return nil, errkind.Invalid.Errorf("a bucket gets all events that it lacks, so it takes no range, period or checkpoint")
	}
	retention, err := x.retention()
	if err != nil {
		return nil, err
	}
	bucket, err := cloud.OpenBucket(ctx, url)
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	b := bucketExport{export: x, bucket: bucket, retention: retention}
	if err := b.checkLock(ctx); err != nil {
		return nil, err
	}
	if err := rememberPlace(ctx, x.ledger, keyring.Exports, url); err != nil {
		return nil, err
	}
	var all []record.Exported
	for _, tenant := range x.Tenants {
		exported, err := b.extend(ctx, x.ledger.Log(tenant))
		if err != nil {
			return nil, err
		}
		all = append(all, exported)
	}
	return all, nil
}

// retention is zero where the bucket's own rule is to hold.
func (x *export) retention() (cloud.Retention, error) {
	switch {
	case x.RetainUntil.IsZero() && x.Governance:
		return cloud.Retention{}, errkind.Invalid.Errorf("governance mode needs a time for which to retain")
	case x.RetainUntil.IsZero():
		return cloud.Retention{}, nil
	case !x.RetainUntil.After(time.Now()):
		return cloud.Retention{}, errkind.Invalid.Errorf("the retention would have ended already")
	}
	roundedUp := x.RetainUntil.Add(time.Second - 1).Truncate(time.Second).UTC()
	if x.Governance {
		return cloud.Retention{Mode: cloud.Governance, Until: roundedUp}, nil
	}
	return cloud.Retention{Mode: cloud.Compliance, Until: roundedUp}, nil
}

func (b bucketExport) checkLock(ctx context.Context) error {
	lock, err := b.bucket.Lock(ctx)
	if err != nil {
		return err
	}
	if !lock.Enabled {
		const text = "%s has no Object Lock, so nothing in it would be safe from deletion; turn that on, or make a bucket with it"
		return fmt.Errorf(text, b.bucket)
	}
	if !lock.HasDefault && b.RetainUntil.IsZero() {
		return remedy.Retain.For(errkind.Invalid.Errorf("%s has no default retention; say how long to lock the events", b.bucket))
	}
	return nil
}

func (b bucketExport) extend(ctx context.Context, log ledger.Log) (record.Exported, error) {
	head, key, err := log.EvidenceHead(ctx)
	if err != nil {
		return record.Exported{}, err
	}
	stored, err := archive.List(ctx, b.bucket, log.Tenant+"/")
	if err != nil {
		return record.Exported{}, err
	}
	end, endCover, err := b.endOf(ctx, stored)
	if err != nil {
		return record.Exported{}, err
	}
	pruned, err := log.Pruning(ctx)
	if err != nil {
		return record.Exported{}, err
	}
	if end == 0 {
		end = pruned.To
	}
	if end < pruned.To {
		return record.Exported{}, fmt.Errorf("%s ends at event %d, so go on under a new prefix: %w", b.bucket, end, pruned.Refuse("event", end+1))
	}
	done := record.Exported{Tenant: log.Tenant, FromSeq: end + 1, ToSeq: end, Versions: map[string]string{}}
	isBehind, err := lacksAnything(ctx, log, end, endCover)
	if err != nil || !isBehind {
		return done, err
	}
	cover, err := anchoring.Cover(ctx, log, head.Seq, b.Progress)
	if err != nil {
		return done, err
	}
	done.Warnings = cover.Warnings
	w := &spanWriter{export: b.export, log: log, key: key, cover: cover}
	last, err := w.endAtCover(ctx, head.Seq)
	if err != nil {
		return done, err
	}
	w.tick = ledger.Ticker(b.Progress, last-end)
	for done.ToSeq < last {
		if err := b.addSegment(ctx, w, &done, last); err != nil {
			const text = "%w\nThe bucket has the events of tenant %s up to %d, and the same command goes on from there"
			return done, fmt.Errorf(text, err, log.Tenant, done.ToSeq)
		}
	}
	return done, nil
}

// lacksAnything keeps an export from being followed by another of only its own checkpoint. But
// the bucket must verify under the trust file of today, and with the newest checkpoint.
func lacksAnything(ctx context.Context, log ledger.Log, end uint64, cover string) (bool, error) {
	isCurrent, err := log.SignedAsNow(cover)
	if err != nil || !isCurrent {
		return true, err
	}
	signed, err := log.SignedTree(ctx, format.MaxSeq)
	if err != nil || signed.Size() > end {
		return true, err
	}
	for _, kind := range []string{format.AnchorTimestamp, format.AnchorEVM} {
		for _, err := range log.Ledger.Store.Anchors(ctx, log.Tenant, kind, end) {
			return true, err
		}
	}
	activity, err := log.Ledger.Store.FirstActivity(ctx, log.Tenant, end)
	return activity != nil, err
}

// endOf returns the last event and the cover of the last whole segment, if that is of this
// ledger's history.
func (b bucketExport) endOf(ctx context.Context, stored []archive.Stored) (end uint64, cover string, err error) {
	whole := slices.DeleteFunc(slices.Clone(stored), func(s archive.Stored) bool { return len(s.Manifests) == 0 })
	if len(whole) == 0 {
		return 0, "", nil
	}
	last := slices.MaxFunc(whole, func(a, b archive.Stored) int { return cmp.Compare(a.To, b.To) })
	log := b.ledger.Log(last.Tenant)
	file, err := last.Manifest(ctx, b.bucket)
	if err != nil {
		return 0, "", err
	}
	head, err := log.Head(ctx)
	if err != nil {
		return 0, "", err
	}
	hashes, err := b.ledger.Store.Hashes(ctx, last.Tenant, format.Span{From: last.To, To: last.To})
	if err != nil {
		return 0, "", err
	}
	m, err := format.ParseManifest(file.Data)
	switch {
	case err != nil:
	case m.Origin != log.Origin():
		err = fmt.Errorf("it is of %.140q, and each ledger needs a prefix of its own", m.Origin)
	case !slices.Equal(hashes, []format.Hash{m.LastHash}):
		err = fmt.Errorf("it is of another history than the ledger's %d events: "+
			"the ledger has been restored or rewritten, or someone else writes there", head.Seq)
	default:
		return last.To, m.Cover, nil
	}
	const text = "nothing is added after %s/%s: %w\nThat file is locked, so go on under a new prefix"
	return 0, "", errkind.Conflict.Errorf(text, b.bucket, file.Name, err)
}

// addSegment looks again under a lock, since two segments that overlap would spoil the
// archive for as long as they are retained.
func (b bucketExport) addSegment(ctx context.Context, w *spanWriter, done *record.Exported, last uint64) error {
	unlock, err := w.log.Exclude(ctx, "export@"+done.Tenant)
	if err != nil {
		return err
	}
	defer unlock()
	span := format.Span{From: done.ToSeq + 1, To: done.ToSeq + min(b.SegmentEvents, last-done.ToSeq)}
	name := span.EventsFile()
	upToItsEnd := name[:strings.LastIndexByte(name, '-')+1]
	begun, err := archive.List(ctx, b.bucket, done.Tenant+"/"+upToItsEnd)
	if err != nil {
		return err
	}
	end, _, err := b.endOf(ctx, begun)
	if err != nil {
		return err
	}
	if end != 0 { // another export has written it
		done.ToSeq = max(done.ToSeq, end)
		return nil
	}
	if len(begun) > 0 && begun[0].To <= last {
		span = begun[0].Span
	}
	upload := archive.NewUpload(ctx, b.bucket, b.retention)
	defer upload.Discard()
	if err := w.write(ctx, upload, span, span.To-span.From+1); err != nil {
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
