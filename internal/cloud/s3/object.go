package s3

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
)

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// read copies at most limit bytes of an object to w, and fills in what S3 says of it.
func (b bucket) read(ctx context.Context, o *cloud.Object, w io.Writer, limit int64) error {
	out, err := b.api.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: new(b.prefix + o.Name), VersionId: optional(o.Version)})
	o.Absent = status(err) == http.StatusNotFound && code(err) != "NoSuchBucket"
	if o.Absent {
		return nil
	}
	if err != nil {
		return err
	}
	defer out.Body.Close()
	o.Version, o.Metadata = aws.ToString(out.VersionId), out.Metadata
	o.Retention = cloud.Retention{Mode: string(out.ObjectLockMode), Until: aws.ToTime(out.ObjectLockRetainUntilDate)}
	n, err := io.Copy(w, io.LimitReader(out.Body, limit+1))
	if err == nil && n > limit {
		err = fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return err
}

// maxObject is what S3 takes in one put.
const maxObject = 5 << 30

func (b bucket) get(ctx context.Context, o *cloud.Object) error {
	if o.File == "" {
		var data bytes.Buffer
		err := b.read(ctx, o, &data, format.MaxLine)
		o.Data = data.Bytes()
		return err
	}
	file, err := os.OpenFile(o.File, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(b.read(ctx, o, file, maxObject), file.Close())
}

func (b bucket) put(ctx context.Context, o *cloud.Object) error {
	var body io.ReadSeeker = bytes.NewReader(o.Data)
	o.Data = nil // the reply does not repeat it
	if o.File != "" {
		file, err := os.Open(o.File)
		if err != nil {
			return err
		}
		defer file.Close()
		body = file
	}
	sent := sha256.New()
	size, err := io.Copy(sent, body)
	if err != nil {
		return err
	}
	if size > maxObject {
		return errors.New("it is over the limit of 5 GiB; put fewer events in a segment")
	}
	in := s3.PutObjectInput{
		Bucket: b.name, Key: new(b.prefix + o.Name), Body: body, Metadata: o.Metadata,
		ChecksumAlgorithm: types.ChecksumAlgorithmSha256, ChecksumSHA256: new(base64.StdEncoding.EncodeToString(sent.Sum(nil))),
		ContentType: optional(o.ContentType), CacheControl: optional(o.CacheControl),
	}
	wanted := o.Retention
	if wanted.Mode != "" {
		in.ObjectLockMode = types.ObjectLockMode(wanted.Mode)
		in.ObjectLockRetainUntilDate = &wanted.Until
	}
	put := b.putAlways
	if o.Once {
		put = b.putOnce
	}
	p, err := put(ctx, in)
	if err != nil {
		return err
	}
	existed := p.existed
	o.Version = p.version
	if !existed && !o.Check {
		return nil
	}
	stored := sha256.New()
	if err := b.read(ctx, o, stored, maxObject); err != nil {
		return err
	}
	o.Differs = !bytes.Equal(stored.Sum(nil), sent.Sum(nil))
	switch {
	case o.Differs && !existed:
		return errors.New("what the bucket returns is not what it was sent")
	case o.Differs || !o.Check:
		return nil
	}
	return b.checkLock(ctx, o, wanted, existed)
}

// checkLock fails unless a stored object is locked as wanted. One that existed has its lock extended first.
func (b bucket) checkLock(ctx context.Context, o *cloud.Object, wanted cloud.Retention, existed bool) error {
	byDefault := wanted.Mode == ""
	if existed && !byDefault && fallsShort(o.Retention, wanted) {
		// It must last as long as what is about to be put with it.
		if err := b.extendLock(ctx, o, wanted); err != nil {
			return err
		}
	}
	isLocked := o.Retention.Until.After(time.Now())
	lockHasEnded := !isLocked && !o.Retention.Until.IsZero()
	if existed && byDefault && lockHasEnded {
		return errors.New("an export that was cut short left it, and its lock has ended; " +
			"export once with a time to retain, to lock it again")
	}
	hasVersion := o.Version != "" && o.Version != "null"
	if !hasVersion || !isLocked || fallsShort(o.Retention, wanted) {
		return errors.New("the bucket does not show it as locked for as long as was asked; " +
			"check that it has Object Lock, and that you may s3:GetObjectRetention")
	}
	return nil
}

func fallsShort(has, wanted cloud.Retention) bool {
	weakerMode := wanted.Mode == string(types.ObjectLockModeCompliance) && has.Mode != wanted.Mode
	return weakerMode || has.Until.Before(wanted.Until)
}

// extendLock gives an object the later end and the stricter mode of its lock and the wanted one, and reads that back.
func (b bucket) extendLock(ctx context.Context, o *cloud.Object, wanted cloud.Retention) error {
	until := wanted.Until
	if o.Retention.Until.After(until) {
		until = o.Retention.Until
	}
	mode := wanted.Mode
	if o.Retention.Mode != "" {
		mode = min(mode, o.Retention.Mode) // COMPLIANCE sorts first
	}
	_, err := b.api.PutObjectRetention(ctx, &s3.PutObjectRetentionInput{
		Bucket: b.name, Key: new(b.prefix + o.Name), VersionId: optional(o.Version),
		Retention: &types.ObjectLockRetention{Mode: types.ObjectLockRetentionMode(mode), RetainUntilDate: &until},
	})
	if err != nil {
		return err
	}
	return b.read(ctx, o, io.Discard, maxObject)
}
