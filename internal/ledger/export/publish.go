package export

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/record"
)

// Publish writes a tenant's log tree as C2SP tiles, below the tenant's name in a folder or a bucket.
// It replaces the checkpoint last, so readers always find a whole log.
func Publish(ctx context.Context, t *ledger.Tenant, where string, opts record.PublishOptions) (record.Published, error) {
	log := t.Log()
	done := record.Published{Tenant: log.Tenant}
	if _, _, err := log.EvidenceHead(ctx); err != nil {
		return done, err
	}
	place, err := tiles.Open(ctx, where, log.Tenant)
	if err != nil {
		return done, err
	}
	defer place.Close()
	old, err := publishedIn(ctx, log, place)
	if err != nil {
		return done, err
	}
	if err := rememberPlace(ctx, log.Ledger, keyring.Tiles, where); err != nil {
		return done, err
	}
	done.Size = old.size
	activity, err := log.Ledger.Store.LastActivity(ctx, log.Tenant)
	if err != nil || activity == nil {
		return done, err
	}
	if activity.Seq <= old.size && old.isCurrent {
		return done, nil
	}
	c, err := anchoring.Cover(ctx, log, max(activity.Seq, old.size), opts.Progress)
	if err != nil {
		return done, err
	}
	done.Warnings = c.Warnings
	done.Files, err = tiles.Write(ctx, place, tilesOf(ctx, log, c), old.size, c.Size, opts.Progress)
	if err != nil {
		return done, err
	}
	done.Size, err = replaceCheckpoint(ctx, log, place, c)
	return done, err
}

// tilesOf returns the log for its tiles, each of which is checked against c.
func tilesOf(ctx context.Context, log ledger.Log, c *ledger.Checkpoint) tiles.Log {
	return tiles.Log{
		Tree:    log.Tree(ctx),
		Entries: func(span format.Span) ([]format.Hash, error) { return log.Ledger.Store.Hashes(ctx, log.Tenant, span) },
		Check: func(part merkle.Frontier) error {
			stored, _, err := log.Prefix(ctx, part.Size(), c.Checkpoint)
			if err != nil {
				return err
			}
			if !stored.Equal(part) {
				return log.ErrBadTree()
			}
			return nil
		},
	}
}

// replaceCheckpoint keeps a later one that another host has published meanwhile. It returns
// the size of the one that is there in the end.
func replaceCheckpoint(ctx context.Context, log ledger.Log, place tiles.Store, c *ledger.Checkpoint) (uint64, error) {
	unlock, err := log.Exclude(ctx, "publish@"+log.Tenant)
	if err != nil {
		return 0, err
	}
	defer unlock()
	there, err := publishedIn(ctx, log, place)
	if err != nil {
		return 0, err
	}
	isAsGood := there.size == c.Size && there.isCurrent
	if there.size > c.Size || isAsGood {
		return there.size, nil
	}
	return c.Size, place.SetCheckpoint(ctx, []byte(c.Note))
}

// published describes a place's checkpoint. It is zero if there is none.
type published struct {
	size      uint64
	isCurrent bool // whether it is signed as a new one would be
}

func publishedIn(ctx context.Context, log ledger.Log, place tiles.Store) (published, error) {
	note, err := place.Get(ctx, tiles.CheckpointFile)
	if err != nil || note == nil {
		return published{}, err
	}
	c, err := ownCheckpoint(ctx, log, 0, note)
	if err != nil {
		return published{}, fmt.Errorf("nothing is published, because of the checkpoint that is there: %w", err)
	}
	isCurrent, err := log.SignedAsNow(c.Note)
	return published{size: c.Size, isCurrent: isCurrent}, err
}

// rememberPlace lets a recovery find the checkpoints that go to a folder or a bucket.
func rememberPlace(ctx context.Context, l *ledger.Ledger, kind keyring.PlaceKind, where string) (err error) {
	if !cloud.IsBucket(where) {
		where, err = ospath.Abs(where)
		if err != nil {
			return err
		}
	}
	return l.Keyring.AddPlace(ctx, keyring.Place{Kind: kind, Where: where})
}
