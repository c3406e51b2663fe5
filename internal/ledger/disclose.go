package ledger

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/vault"
)

// Disclose returns a file with steps of the run, and the salts and exact content
// that open their commitments. An auditor checks it against an archive or a
// capsule. The file is not encrypted.
func (r *Run) Disclose(ctx context.Context, opts DiscloseOptions) (Evidence, error) {
	d, err := newDisclosure(opts)
	if err != nil {
		return Evidence{}, err
	}
	if err := r.eachSecret(ctx, opts.Only, d.add); err != nil {
		return Evidence{}, err
	}
	return d.finish(ctx, format.Origin(r.ledger.name, r.tenant), r.id)
}

// eachSecret visits the chosen steps with their salts and vault entries.
func (r *Run) eachSecret(ctx context.Context, only string, visit func(index uint64, meta, salts, entry []byte) error) error {
	run, err := r.read(ctx)
	if err != nil {
		return err
	}
	chosen, err := chosenSteps(run, only)
	if err != nil {
		return err
	}
	return r.eachStep(ctx, run, func(index uint64, e *format.Event) error {
		if !chosen.Has(index) {
			return nil
		}
		salts, entry, err := r.ledger.store.Secrets(ctx, r.tenant, e.Seq)
		if err != nil {
			return err
		}
		return visit(index, e.Meta, salts, entry)
	})
}

func (d *disclosure) finish(ctx context.Context, origin string, run uint64) (Evidence, error) {
	if len(d.erased) > 0 && (d.Only != "" || len(d.steps) == 0) {
		return Evidence{}, fmt.Errorf("nothing can be disclosed of %s: an erasure destroys the salts, so no content can be shown to match", d.erased.Named("the erased step"))
	}
	if err := d.search(ctx); err != nil {
		return Evidence{}, err
	}
	return d.evidence(format.Disclosure{Format: format.DisclosureFormat, Origin: origin, Run: run})
}

// A disclosure is one call of Disclose.
type disclosure struct {
	DiscloseOptions
	identities vault.Identities

	steps []*disclosedStep
	// sought holds the steps that still lack content, by how their source names them.
	sought map[sourceName][]*disclosedStep
	size   int

	erased, roleless format.Ranges
}

type sourceName struct{ id, call string }

type disclosedStep struct {
	format.DisclosedStep
	closed map[string]commitment // the wanted roles that are not opened yet
	lack   string                // why the vault did not open them
}

func newDisclosure(opts DiscloseOptions) (*disclosure, error) {
	d := &disclosure{DiscloseOptions: opts, sought: map[sourceName][]*disclosedStep{}}
	for _, role := range opts.Roles {
		if err := format.CheckRole(role); err != nil {
			return nil, err
		}
	}
	for _, file := range opts.Identities {
		identities, err := vault.ParseIdentities(file)
		if err != nil {
			return nil, err
		}
		d.identities = append(d.identities, identities...)
	}
	return d, nil
}

func (d *disclosure) add(index uint64, meta, salts, entry []byte) error {
	closed := commitmentsOf(meta, salts)
	if len(d.Roles) > 0 {
		maps.DeleteFunc(closed, func(role string, _ commitment) bool { return !slices.Contains(d.Roles, role) })
	} else {
		delete(closed, "source")
	}
	switch {
	case meta == nil:
		d.erased.Add(index)
		return nil
	case len(closed) == 0:
		d.roleless.Add(index)
		return nil
	}
	step := &disclosedStep{DisclosedStep: format.DisclosedStep{Index: index, Step: meta, Content: map[string]format.Opening{}}, closed: closed}
	d.steps, d.size = append(d.steps, step), d.size+len(meta)
	var content map[string][]byte
	content, step.lack = d.fromVault(entry)
	if err := d.open(step, content); err != nil || len(step.closed) == 0 {
		return err
	}
	var recorded struct {
		CallID string         `json:"call_id"`
		Attrs  map[string]any `json:"attrs"`
	}
	err := format.DecodeMeta(meta, &recorded)
	name := sourceNameOf(Step{CallID: recorded.CallID, Attrs: recorded.Attrs})
	d.sought[name] = append(d.sought[name], step)
	return err
}

// fromVault returns an entry's content, and what to say if that does not serve.
func (d *disclosure) fromVault(entry []byte) (content map[string][]byte, lack string) {
	switch {
	case entry == nil:
		return nil, "is not in the vault"
	case len(d.identities) == 0:
		return nil, "is in the vault, which opens with --identity FILE"
	}
	content, err := d.identities.Decrypt(entry)
	if errors.Is(err, vault.ErrOtherKey) {
		return nil, "is in the vault under another key than the given one"
	}
	return content, "is damaged in the vault"
}

func sourceNameOf(s Step) sourceName {
	id, _ := s.Attrs["source_id"].(string)
	return sourceName{id, s.CallID}
}

// open takes whichever of content the step commits to.
func (d *disclosure) open(step *disclosedStep, content map[string][]byte) error {
	const overhead = 128 // of a role's JSON
	for role, c := range step.closed {
		if data, ok := content[role]; ok && c.opensWith(data) {
			step.Content[role] = format.Opening{Salt: c.salt, Data: append([]byte{}, data...)}
			d.size += base64.StdEncoding.EncodedLen(len(data)) + overhead
			delete(step.closed, role)
		}
	}
	if d.size > format.MaxDisclosure-format.MaxLine {
		return fmt.Errorf("the disclosure is over the limit of %d MiB; choose fewer steps with --only, or fewer roles with --role", format.MaxDisclosure>>20)
	}
	return nil
}

// search looks among the originals for the content that is still lacking.
func (d *disclosure) search(ctx context.Context) error {
	if len(d.sought) == 0 || d.Originals == nil {
		return nil
	}
	for original, err := range d.Originals {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		name := sourceNameOf(original)
		err := d.offer(name, original)
		if err == nil && name.id != "" {
			// A hook's step has no source_id, and may commit to the same bytes.
			err = d.offer(sourceName{call: name.call}, original)
		}
		if err != nil {
			return err
		}
		if len(d.sought) == 0 {
			break
		}
	}
	return nil
}

func (d *disclosure) offer(name sourceName, original Step) error {
	for _, step := range d.sought[name] {
		if err := d.open(step, original.Content); err != nil {
			return err
		}
	}
	if d.sought[name] = slices.DeleteFunc(d.sought[name], func(s *disclosedStep) bool { return len(s.closed) == 0 }); len(d.sought[name]) == 0 {
		delete(d.sought, name)
	}
	return nil
}

func (d *disclosure) evidence(file format.Disclosure) (ev Evidence, err error) {
	if len(d.sought) > 0 {
		return Evidence{}, d.errLacking()
	}
	what, hint := "no "+strings.Join(d.Roles, " or "), ""
	if len(d.Roles) == 0 {
		what, hint = "no input, output or command", "; --role source gives whole transcript lines"
	}
	if len(d.steps) == 0 {
		return Evidence{}, fmt.Errorf("there is nothing to disclose: %s was recorded for %s%s", what, d.roleless.Named("step"), hint)
	}
	if len(d.roleless) > 0 {
		ev.Warnings = append(ev.Warnings, fmt.Sprintf("Left out: %s, for which %s was recorded%s.", d.roleless.Named("step"), what, hint))
	}
	if len(d.erased) > 0 {
		ev.Warnings = append(ev.Warnings, fmt.Sprintf("Left out: %s.", d.erased.Named("the erased step")))
	}
	for _, step := range d.steps {
		file.Steps = append(file.Steps, step.DisclosedStep)
	}
	ev.File = file.File()
	return ev, nil
}

func (d *disclosure) errLacking() error {
	lacking := map[string]format.Ranges{}
	for _, step := range d.steps {
		if steps := lacking[step.lack]; len(step.closed) > 0 {
			steps.Add(step.Index)
			lacking[step.lack] = steps
		}
	}
	var lines []string
	for _, lack := range slices.Sorted(maps.Keys(lacking)) {
		lines = append(lines, fmt.Sprintf("the content of %s %s", lacking[lack].Named("step"), lack))
	}
	next := "It can also be read from the original transcript: name that, or a folder that has it, with --from PATH"
	if d.Originals != nil {
		next = "The given transcripts do not have it as it was recorded. Name others with --from, those of subagents too, or leave those steps out with --only"
	}
	return errors.New(strings.Join(append(lines, next), "\n"))
}
