package audit

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// The documents of a package that its format does not name.
const (
	instructionsFile = "README.txt"
	frameworkFile    = "framework.toml"
	rulesFile        = "rules.toml"
)

// PackagedFramework returns the framework whose file a verified package has sealed.
func PackagedFramework(records *Records) (*assess.Framework, error) {
	file, err := records.Document(frameworkFile, assess.MaxFile+1)
	if err != nil {
		return nil, err
	}
	framework, err := assess.Parse(file)
	if err != nil {
		return nil, errkind.Invalid.Errorf("the package's framework cannot be used: %w", err)
	}
	return framework, nil
}

// WriteDocuments writes all of a package but its archive and its manifest into dir. opts must have a
// framework, and needs no tables. ssp is as in [oscal.Links].
func WriteDocuments(ctx context.Context, records *Records, dir string, opts ReportOptions, ssp string) (_ Assessed, err error) {
	names := []string{instructionsFile, frameworkFile, format.PackageReport, CallsFile, FindingsFile, EventsFile, StepsFile, CoverageFile}
	if opts.Rules != nil {
		names = append(names, rulesFile)
	}
	firstModel := len(names)
	for _, name := range oscal.Files(ssp) {
		names = append(names, path.Join(format.PackageOSCAL, name))
	}
	files := folder{}
	defer func() { err = errors.Join(err, files.close()) }()
	for _, name := range names {
		if err := files.create(dir, name); err != nil {
			return Assessed{}, err
		}
	}

	opts.Tables = &Tables{
		Calls:    files[CallsFile],
		Findings: files[FindingsFile],
		Events:   files[EventsFile],
		Steps:    files[StepsFile],
		Coverage: files[CoverageFile],
	}
	s, err := writeReport(ctx, records, files[format.PackageReport], opts)
	if err != nil {
		return Assessed{}, err
	}
	if _, err := files[frameworkFile].Write(opts.Framework.File); err != nil {
		return Assessed{}, err
	}
	if opts.Rules != nil {
		if _, err := files[rulesFile].Write(opts.Rules.File); err != nil {
			return Assessed{}, err
		}
	}
	if err := s.WriteInstructions(files[instructionsFile]); err != nil {
		return Assessed{}, err
	}
	var models []io.Writer
	for _, name := range names[firstModel:] {
		models = append(models, files[name])
	}
	links := oscal.Links{Archive: "../" + format.PackageArchive + "/" + records.ManifestName, SSP: ssp}
	return assessedBy(s), oscal.Write(s.Assessment, links, models)
}

// A folder holds a package's open documents, by their names in it.
type folder map[string]*os.File

func (f folder) create(dir, name string) error {
	where := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(where), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(where, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f[name] = file
	return nil
}

func (f folder) close() (err error) {
	for _, file := range f {
		err = errors.Join(err, file.Close())
	}
	return err
}
