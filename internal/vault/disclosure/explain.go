package disclosure

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// This file says what a disclosure lacks.

func (d *Builder) noRole() string {
	if len(d.opts.Roles) == 0 {
		return "no input, output or command"
	}
	return "no " + strings.Join(d.opts.Roles, " or ")
}

func (d *Builder) warnings() (warnings []string) {
	if len(d.roleless) > 0 {
		warning := fmt.Sprintf("Left out: %s, for which %s was recorded", d.roleless.Named("step"), d.noRole())
		if len(d.opts.Roles) == 0 {
			warning += "; --role source gives whole transcript lines"
		}
		warnings = append(warnings, warning+".")
	}
	if len(d.unkept) > 0 {
		const text = "Left out: the content of %s that the vault has not kept. The original transcript may have it."
		warnings = append(warnings, fmt.Sprintf(text, d.unkept.Named("step")))
	}
	if len(d.erased) > 0 {
		warnings = append(warnings, fmt.Sprintf("Left out: %s.", d.erased.Named("the erased step")))
	}
	return warnings
}

func (d *Builder) errNothing() error {
	err := errkind.NotFound.Errorf("there is nothing to disclose: %s was recorded for %s", d.noRole(), d.roleless.Named("step"))
	if len(d.opts.Roles) == 0 {
		return remedy.DiscloseSource.For(err)
	}
	return err
}

func (d *Builder) errLacking() error {
	lacking := map[string]format.Ranges{} // by the reason
	for _, step := range d.steps {
		if len(step.closed) > 0 {
			steps := lacking[step.lack]
			steps.Add(step.Index)
			lacking[step.lack] = steps
		}
	}
	var lines []string
	for _, lack := range slices.Sorted(maps.Keys(lacking)) {
		lines = append(lines, fmt.Sprintf("the content of %s %s", lacking[lack].Named("step"), lack))
	}
	next := remedy.NameTranscript
	if d.opts.Originals != nil {
		lines = append(lines, "The given transcripts do not have it as it was recorded")
		next = remedy.NameOtherTranscripts
	}
	err := errkind.NotFound.Errorf("%s", strings.Join(lines, "\n"))
	if lacking[lacksKey] != nil || lacking[lacksRightKey] != nil {
		err = remedy.GiveIdentity.For(err)
	}
	return next.For(err)
}
