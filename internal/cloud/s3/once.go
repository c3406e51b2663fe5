package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// A placed says which version of an object counts after a put.
type placed struct {
	version string // empty for the newest
	// existed is set if that version was there first. It may be from an earlier attempt
	// whose answer was lost.
	existed bool
}

func (b bucket) putAlways(ctx context.Context, in s3.PutObjectInput) (placed, error) {
	if _, err := in.Body.(io.Seeker).Seek(0, io.SeekStart); err != nil {
		return placed{}, err
	}
	out, err := b.api.PutObject(ctx, &in, func(o *s3.Options) {
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
	})
	if err != nil {
		return placed{}, err
	}
	return placed{version: aws.ToString(out.VersionId)}, nil
}

// putOnce puts an object unless there is one of that name.
func (b bucket) putOnce(ctx context.Context, in s3.PutObjectInput) (placed, error) {
	if b.lacksConditions.Load() {
		return b.putOnceByListing(ctx, in)
	}
	conditional := in
	conditional.IfNoneMatch = new("*")
	p, err := b.putAlways(ctx, conditional)
	switch status(err) {
	case http.StatusPreconditionFailed:
		return placed{existed: true}, nil
	case http.StatusNotImplemented:
		b.lacksConditions.Store(true)
		return b.putOnceByListing(ctx, in)
	}
	return p, err
}

// putOnceByListing is for a server without If-None-Match, such as Backblaze B2. Another writer
// can come between a look and the put, so it looks again, and the version that came first counts.
func (b bucket) putOnceByListing(ctx context.Context, in s3.PutObjectInput) (placed, error) {
	before, err := b.versionsOf(ctx, in.Key)
	if err != nil {
		return placed{}, err
	}
	if isThere := len(before) > 0 && aws.ToBool(before[0].IsLatest); isThere {
		first := before[len(before)-1]
		return placed{version: aws.ToString(first.VersionId), existed: true}, nil
	}
	own, err := b.putAlways(ctx, in)
	if err != nil {
		return placed{}, err
	}
	if own.version == "" || own.version == "null" {
		return own, nil // without versions nothing more can be known
	}
	// A crash here, in a race, leaves this version over the other writer's. A reader of an
	// archive takes the first, and a monitor refuses a tile that does not fit its checkpoint.
	after, err := b.versionsOf(ctx, in.Key)
	if err != nil {
		return placed{}, err
	}
	first := own.version
	for _, v := range after {
		isOld := slices.ContainsFunc(before, func(old types.ObjectVersion) bool {
			return aws.ToString(old.VersionId) == aws.ToString(v.VersionId)
		})
		if !isOld {
			first = aws.ToString(v.VersionId)
		}
	}
	if first == own.version {
		return own, nil
	}
	// Under a lock this is refused, and the version stays as one that no reader takes.
	_, _ = b.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: in.Key, VersionId: &own.version})
	return placed{version: first, existed: true}, nil
}

// versionsOf lists an object's versions, newest first, without its delete markers.
func (b bucket) versionsOf(ctx context.Context, key *string) ([]types.ObjectVersion, error) {
	var versions []types.ObjectVersion
	pages := s3.NewListObjectVersionsPaginator(b.api, &s3.ListObjectVersionsInput{Bucket: b.name, Prefix: key})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("the server does not take If-None-Match, so it must list versions instead: %w", err)
		}
		for _, v := range page.Versions {
			if aws.ToString(v.Key) == *key {
				versions = append(versions, v)
			}
		}
	}
	return versions, nil
}
