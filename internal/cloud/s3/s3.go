// Package s3 answers package cloud's requests about buckets, with the AWS SDK.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/cloud"
)

// A Client connects when it is first used.
type Client struct {
	api *s3.Client
	// lacksConditions is set once the server has refused If-None-Match.
	lacksConditions atomic.Bool
}

// stall is how long a connection may be silent. A transfer may take any time.
const stall = 20 * time.Second

// A watchedConn fails once nothing has passed either way for a while.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stall)) // a closed connection fails below
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stall))
	return c.Conn.Write(p)
}

func (c *Client) connect(ctx context.Context) error {
	web := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: stall}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn}, nil
		}
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(web))
	if err != nil {
		return err
	}
	c.api = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return nil
}

// Do answers one request.
func (c *Client) Do(ctx context.Context, r cloud.Request) (reply cloud.Reply, err error) {
	if c.api == nil {
		if err := c.connect(ctx); err != nil {
			return reply, err
		}
	}
	b := bucket{c, &r.Bucket, r.Prefix}
	switch r.Op {
	case cloud.OpLock:
		reply.Lock, err = b.lock(ctx)
	case cloud.OpList:
		reply.Versions, err = b.versions(ctx)
	case cloud.OpGet:
		reply.Objects = r.Objects
		err = each(ctx, r.Objects, b.get)
	case cloud.OpPut:
		reply.Objects = r.Objects
		err = each(ctx, r.Objects, b.put)
	default:
		err = fmt.Errorf("there is no operation %q", r.Op)
	}
	if next := hint(err); next != "" {
		err = fmt.Errorf("%w\n%s", err, next)
	}
	return reply, err
}

// hint says what to do about a refusal, if that is known.
func hint(err error) string {
	switch {
	case status(err) == http.StatusMovedPermanently:
		return "Set AWS_REGION to the bucket's region"
	case status(err) == http.StatusForbidden && strings.Contains(err.Error(), "kms:"):
		return "The bucket encrypts with a KMS key. Allow kms:Decrypt on that key, and for writing kms:GenerateDataKey too"
	case status(err) == http.StatusNotImplemented, err != nil && strings.Contains(err.Error(), "Unsupported header"):
		return "This server lacks a part of S3. deedlog needs SHA-256 checksums, and for an export Object Lock and versions"
	}
	return ""
}

func each(ctx context.Context, objects []cloud.Object, do func(context.Context, *cloud.Object) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range objects {
		group.Go(func() error {
			if err := do(ctx, &objects[i]); err != nil {
				return fmt.Errorf("%s: %w", objects[i].Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

type bucket struct {
	*Client
	name   *string
	prefix string
}

func (b bucket) lock(ctx context.Context) (cloud.Lock, error) {
	out, err := b.api.GetObjectLockConfiguration(ctx, &s3.GetObjectLockConfigurationInput{Bucket: b.name})
	if code(err) == "ObjectLockConfigurationNotFoundError" {
		return cloud.Lock{}, nil
	}
	if err != nil {
		return cloud.Lock{}, err
	}
	c := out.ObjectLockConfiguration
	if c == nil {
		return cloud.Lock{}, nil
	}
	return cloud.Lock{
		Enabled:    c.ObjectLockEnabled == types.ObjectLockEnabledEnabled,
		HasDefault: c.Rule != nil && c.Rule.DefaultRetention != nil && c.Rule.DefaultRetention.Mode != "",
	}, nil
}

func (b bucket) versions(ctx context.Context) (versions []cloud.Version, err error) {
	add := func(key, id *string, marker bool) {
		if name, ok := strings.CutPrefix(aws.ToString(key), b.prefix); ok {
			versions = append(versions, cloud.Version{Name: name, ID: aws.ToString(id), Marker: marker})
		}
	}
	pages := s3.NewListObjectVersionsPaginator(b.api, &s3.ListObjectVersionsInput{Bucket: b.name, Prefix: &b.prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, v := range page.Versions {
			add(v.Key, v.VersionId, false)
		}
		for _, m := range page.DeleteMarkers {
			add(m.Key, m.VersionId, true)
		}
	}
	return versions, nil
}
