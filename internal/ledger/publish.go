package ledger

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// Publish writes a tenant's log tree as C2SP tiles, below the tenant's name in a folder or
// in s3://BUCKET/PREFIX. They hold the events' hashes, and nothing else. It adds what is
// new, rewrites no tile, and replaces the checkpoint last, so readers always find a whole
// log. It refuses a place that holds another history.
func (l *Ledger) Publish(ctx context.Context, tenant, where string, opts PublishOptions) (Published, error) {
	done := Published{Tenant: tenant}
	if _, _, err := l.settle(ctx, tenant); err != nil {
		return done, err
	}
	to, err := tiles.Open(ctx, where, tenant)
	if err != nil {
		return done, err
	}
	defer to.Close()
	old, current, err := l.published(ctx, tenant, to)
	if err != nil {
		return done, err
	}
	if err := l.rememberPlace(ctx, keyring.Tiles, where); err != nil {
		return done, err
	}
	news, err := l.store.LastNews(ctx, tenant)
	if done.Size = old; err != nil || news == nil || news.Seq <= old && current {
		return done, err
	}
	c, err := l.evidenceCover(ctx, tenant, max(news.Seq, old), opts.Progress)
	if err != nil {
		return done, err
	}
	done.Warnings = c.warnings
	done.Files, err = tiles.Write(ctx, to, tiles.Log{
		Tree:    l.store.Tree(ctx, tenant),
		Entries: func(span format.Span) ([]format.Hash, error) { return l.store.Hashes(ctx, tenant, span) },
		Check: func(part merkle.Frontier) error {
			stored, _, err := l.prefix(ctx, tenant, part.Size(), c.Checkpoint)
			if err == nil && !stored.Equal(part) {
				err = errBadTree(tenant)
			}
			return err
		},
	}, old, c.Size, opts.Progress)
	if err != nil {
		return done, err
	}
	// Another host may have published a later checkpoint meanwhile.
	unlock, err := l.exclusive(ctx, "publish", tenant)
	if err != nil {
		return done, err
	}
	defer unlock()
	if done.Size, current, err = l.published(ctx, tenant, to); err == nil && (done.Size < c.Size || done.Size == c.Size && !current) {
		done.Size, err = c.Size, to.SetCheckpoint(ctx, []byte(c.note))
	}
	return done, err
}

// published returns the size of a place's checkpoint, and whether that is signed as a new one would be.
func (l *Ledger) published(ctx context.Context, tenant string, in tiles.Store) (size uint64, current bool, err error) {
	note, err := in.Get(ctx, tiles.CheckpointFile)
	if err != nil || note == nil {
		return 0, false, err
	}
	c, err := l.ownCheckpoint(ctx, tenant, 0, note)
	if err != nil {
		return 0, false, fmt.Errorf("nothing is published, because of the checkpoint that is there: %w", err)
	}
	current, err = l.signedAsNow(tenant, c.note)
	return c.Size, current, err
}

// rememberPlace lets a recovery find the checkpoints that go to a folder or a bucket.
func (l *Ledger) rememberPlace(ctx context.Context, kind keyring.PlaceKind, where string) (err error) {
	if !cloud.IsBucket(where) {
		if where, err = ospath.Abs(where); err != nil {
			return err
		}
	}
	return l.keys.AddPlace(ctx, keyring.Place{Kind: kind, Where: where})
}
