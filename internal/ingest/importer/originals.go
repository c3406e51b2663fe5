package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

var errEnough = errors.New("no more steps are wanted")

// Originals yields the steps of the transcripts in files and folders, in every
// form in which an import may have recorded them. It records nothing, and passes
// over what it cannot read unless the user named it.
func Originals(paths []string, opts Options) iter.Seq2[record.Step, error] {
	return func(yield func(record.Step, error) bool) {
		files, err := (&importer{Options: opts}).list(paths)
		if err != nil {
			yield(record.Step{}, err)
			return
		}
		progress := newByteCounter(files, opts.Progress)
		for _, f := range files {
			err := readOriginals(f, progress, func(s record.Step) bool { return yield(s, nil) })
			if errors.Is(err, errEnough) {
				return
			}
			if err != nil && f.named {
				yield(record.Step{}, err)
				return
			}
		}
	}
}

func readOriginals(f file, progress io.Writer, yield func(record.Step) bool) error {
	_, err := read(context.Background(), f, progress, func(s source.Step) error {
		for _, form := range append([]record.Step{s.Step}, otherForms(s)...) {
			if !yield(form) {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errOtherFormat) {
		return fmt.Errorf("%s is %w", f.path, err)
	}
	if errors.Is(err, errEmpty) {
		return nil
	}
	return err
}

// otherForms returns the further forms in which an import may have recorded a step.
func otherForms(s source.Step) []record.Step {
	forms := earlierForms(s.Step)
	if s.Preview != nil {
		s.Content = maps.Clone(s.Content)
		s.Content["output"] = s.Preview
		forms = append(forms, s.Step)
	}
	return forms
}

// earlierForms returns a reply as an import would have recorded it before each of
// its further lines was written.
func earlierForms(step record.Step) (forms []record.Step) {
	for range step.Covers {
		shorter := map[string][]byte{}
		for role, data := range step.Content {
			shorter[role] = data[:max(bytes.LastIndexByte(data, '\n'), 0)]
		}
		step.Content = shorter
		forms = append(forms, step)
	}
	return forms
}
