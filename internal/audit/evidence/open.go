package evidence

import (
	"context"
	"errors"
	"io/fs"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/input"
	"github.com/deedlog/deedlog/verify"
)

// Open verifies the archive or package at path. An error says nothing about the evidence.
func Open(ctx context.Context, path string, opts Options) (_ *Evidence, err error) {
	c, err := input.Open(path, nil)
	if _, fromSystem := errors.AsType[*fs.PathError](err); fromSystem {
		return nil, err
	}
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if c.Files == nil {
		return nil, remedy.VerifyInstead.For(errkind.Invalid.Errorf("%s is no archive or package", path))
	}
	checked, err := Check(ctx, c, opts)
	if err != nil {
		return nil, err
	}
	return checked.OfTenant(ctx, opts.Tenant)
}

// Checked is an archive or a package that has been through the verifier, with all its tenants.
type Checked struct {
	Report *verify.Report

	opts      Options
	container *input.Container
	files     *pinned
	isPending bool // required signatures are missing, and excused
}

// Check verifies the files of a container. From then on they give only the bytes that the verifier has read.
func Check(ctx context.Context, container *input.Container, opts Options) (_ *Checked, err error) {
	c := &Checked{opts: opts, container: container, files: pin(container.Files)}
	against := opts.Options
	if opts.Interim {
		against.Period = ""
	}
	c.Report, err = verify.FS(ctx, c.files, against)
	if err != nil {
		return nil, err
	}
	if err := container.CheckRest(ctx); err != nil {
		return nil, err
	}
	c.files.frozen = true
	c.isPending = opts.ForReading && onlyLacksSignatures(c.Report)
	if c.isPending {
		excuseSignatures(c.Report)
	}
	return c, nil
}

// OfTenant returns the evidence of one tenant, whose name may be empty if there is only one.
func (c *Checked) OfTenant(ctx context.Context, tenant string) (_ *Evidence, err error) {
	e := &Evidence{
		Report:    c.Report,
		Tenant:    tenant,
		Interim:   c.opts.Interim,
		Progress:  c.opts.Progress,
		container: c.container,
		files:     c.files,
	}
	if err := e.setScope(c.opts.Period); err != nil {
		return nil, err
	}
	e.config.Tenant = e.Tenant
	if c.opts.Trust != nil {
		e.config.Trust, _, _ = format.ParseTrust(usertext.Decode(c.opts.Trust)) // the verifier has parsed it
	}
	e.findSegments()
	if err := e.readLastManifest(); err != nil {
		return nil, err
	}
	if c.isPending {
		e.Anchor.Integrity = string(verify.NotEstablished) // which is what the documents state
		e.Pending, err = e.describePending(ctx)
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}
