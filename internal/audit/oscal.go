package audit

import (
	"context"
	"io"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// OSCALOptions says what OSCAL documents judge, and what they link to.
type OSCALOptions struct {
	// Framework is required.
	Framework *assess.Framework
	Links     oscal.Links
	// Rules, if set, are a team's own, and are applied beside the built-in ones.
	Rules *rules.Engine
	// Progress, if set, is told how many events have been read.
	Progress func(done, total int64)
}

// OSCAL writes documents about the records to files, which are in the order of [oscal.Files].
func OSCAL(ctx context.Context, records *Records, files []io.Writer, opts OSCALOptions) (Assessed, error) {
	if opts.Framework == nil || len(files) != len(oscal.Files(opts.Links.SSP)) {
		return Assessed{}, errkind.Invalid.Errorf("OSCAL needs a framework, and a file for each document")
	}
	s, err := records.survey(ctx, reading{framework: opts.Framework, pick: evidence.Newest(0), rules: opts.Rules, progress: opts.Progress})
	if err != nil {
		return Assessed{}, err
	}
	if err := oscal.Write(s.Assessment, opts.Links, files); err != nil {
		return Assessed{}, err
	}
	return assessedBy(s), ctx.Err()
}
