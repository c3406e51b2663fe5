package demo

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

const tenant = "default"

// A stage is a ledger in a scratch folder, the run that is in dispute, and what
// the auditor holds.
type stage struct {
	ctx    context.Context
	dir    string
	ledger *deedlog.Ledger

	run, otherRun     uint64 // both sealed
	trust, checkpoint []byte
}

func newStage(ctx context.Context, dir string) (s *stage, err error) {
	s = &stage{ctx: ctx, dir: dir}
	if err := deedlog.Init(ctx, s.ledgerDir(), "demo"); err != nil {
		return nil, err
	}
	s.ledger, err = deedlog.Open(ctx, s.ledgerDir(), deedlog.Options{})
	return s, err
}

func (s *stage) ledgerDir() string { return filepath.Join(s.dir, "ledger") }

// newFolder returns an empty folder for an archive.
func (s *stage) newFolder() (string, error) { return os.MkdirTemp(s.dir, "archive-") }

// briefAuditor hands over the trust file, and a checkpoint of all that is recorded.
func (s *stage) briefAuditor() (err error) {
	s.trust, err = s.ledger.Trust(s.ctx)
	if err != nil {
		return err
	}
	s.checkpoint, err = s.ledger.Checkpoint(s.ctx, tenant, record.CheckpointOptions{})
	return err
}

func (s *stage) auditor() verify.Options {
	return verify.Options{Trust: s.trust, Checkpoints: [][]byte{s.checkpoint}}
}

func (s *stage) capsule(run uint64, only string) (c format.Capsule, err error) {
	ev, err := s.ledger.Run(tenant, run).Capsule(s.ctx, record.CapsuleOptions{Only: only, Checkpoint: s.checkpoint})
	if err != nil {
		return c, err
	}
	err = format.Decode(ev.File, &c)
	return c, err
}

func (s *stage) verifyCapsule(c format.Capsule, opts verify.Options) (*verify.Report, error) {
	return verify.Reader(s.ctx, bytes.NewReader(c.File()), opts)
}

func (s *stage) verifyExport() (*verify.Report, error) {
	path, err := s.newFolder()
	if err != nil {
		return nil, err
	}
	if _, err := s.ledger.Export(s.ctx, path, record.ExportOptions{}); err != nil {
		return nil, err
	}
	return verify.Path(s.ctx, path, s.auditor())
}
