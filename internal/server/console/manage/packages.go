package manage

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A packageFile is a package that waits to be downloaded.
type packageFile struct {
	record.Packaged
	Name, Period string
	// IsJoined is set if it was made for a checkpoint that the auditor holds.
	IsJoined bool

	size   int64
	file   *os.File
	folder string
}

func (p *packageFile) Size() string {
	if p.size < 1e6 {
		return fmt.Sprintf("%d kB", p.size/1e3+1)
	}
	return fmt.Sprintf("%.1f MB", float64(p.size)/1e6)
}

// remove also cuts off a download that is under way.
func (p *packageFile) remove() {
	_ = p.file.Close() // it was only read
	_ = os.RemoveAll(p.folder)
}

// makePackage does what `deedlog package` does.
func makePackage(ctx context.Context, t *ledger.Tenant, j *job, opts operator.PackageOptions) error {
	j.Warnings = sealIdle(ctx, t)
	folder, err := os.MkdirTemp("", "deedlog-package-")
	if err != nil {
		return err
	}
	// The file is kept open and has no name, where the system allows that. So a crash from then on leaves nothing behind.
	defer os.RemoveAll(folder)

	path := filepath.Join(folder, "package.zip")
	opts.Progress = func(stage audit.Stage) func(done, total int64) { return j.begin(stageOfPackage(stage)) }
	packaged, assessed, err := operator.Package(ctx, t, path, opts)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("deedlog-%s-%s.zip", t.Name(), strings.ReplaceAll(opts.Period, "..", "_"))
	j.Package = &packageFile{Packaged: packaged, Name: name, Period: opts.Period, size: info.Size(), file: file, folder: folder}
	j.Package.IsJoined = len(opts.Checkpoints) > 0
	j.Warnings = slices.Concat(j.Warnings, packaged.Warnings, assessed.Warnings)
	j.controls = verdict.ControlsOf(assessed.Assessment)
	return nil
}

func stageOfPackage(stage audit.Stage) string {
	return map[audit.Stage]string{
		audit.Exporting: "Step 1 of 3: exporting the events",
		audit.Verifying: "Step 2 of 3: verifying them",
		audit.Reading:   "Step 3 of 3: writing the report",
	}[stage]
}

// sealIdle is for a ledger without a server, which would seal idle runs on its own schedule.
func sealIdle(ctx context.Context, t *ledger.Tenant) (warnings []string) {
	if t.CheckIsHost() != nil {
		return nil
	}
	for _, live := range source.Live() {
		if _, err := upkeep.SealIdle(ctx, t, live, 30*time.Minute); err != nil {
			warnings = append(warnings, fmt.Sprintf("Idle runs of %s stay open: %v", live, err))
		}
	}
	return warnings
}

// assessControls judges the controls as a package would, and hands nothing over.
func assessControls(ctx context.Context, t *ledger.Tenant, j *job, opts operator.PackageOptions) error {
	records, err := operator.OpenTenant(ctx, t, operator.OpenOptions{Period: opts.Period, Progress: j.begin("Step 1 of 2: verifying the events")})
	if err != nil {
		return err
	}
	defer records.Close()
	if err := records.Check("no control is judged"); err != nil {
		return err
	}
	survey, err := audit.Survey(ctx, records, opts.Framework, j.begin("Step 2 of 2: judging the controls"))
	if err != nil {
		return err
	}
	if records.Pending != "" {
		j.Warnings = []string{records.Pending}
	}
	j.controls = verdict.ControlsOf(survey.Assessment)
	return nil
}

func (s *Screens) downloadPackage(v visit) error {
	if err := v.RequireIntent(); err != nil {
		return err
	}
	if err := s.discardOutdated(v); err != nil {
		return err
	}
	j, err := s.jobs.named(v, packageJob)
	if err != nil {
		return err
	}
	if !j.viewFor(v).IsDone {
		return errkind.Conflict.Errorf("this package has not been made")
	}
	p := j.Package
	of := map[string]string{"period": p.Period, "seal": strconv.FormatUint(p.SealSeq, 10)}
	if err := v.tenant.RecordAccess(v.Context(), format.AccessPackage, of); err != nil {
		return err
	}
	v.Download(p.Name, "application/zip")
	_, err = io.Copy(v, io.NewSectionReader(p.file, 0, p.size))
	return err
}

// discardOutdated discards the packages from before the latest erasure, also one by a command or on another server.
// They would hand over what was erased.
func (s *Screens) discardOutdated(v visit) error {
	erasures, err := v.tenant.Accesses(v.Context(), []string{format.ActionErasure}, format.MaxSeq, 1)
	if err != nil || len(erasures) == 0 {
		return err
	}
	for _, j := range s.jobs.of(v.tenant.Name(), packageJob) {
		if j.since < erasures[0].Seq {
			s.jobs.discard(j)
		}
	}
	return nil
}
