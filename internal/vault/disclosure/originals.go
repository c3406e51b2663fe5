package disclosure

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// A sourceName is how a step is known among the originals.
type sourceName struct{ id, call string }

func sourceNameOf(callID string, attrs map[string]any) sourceName {
	id, _ := attrs["source_id"].(string)
	return sourceName{id: id, call: callID}
}

// seek notes a step whose content the originals may have.
func (d *Builder) seek(step *disclosedStep) error {
	var recorded struct {
		CallID string         `json:"call_id"`
		Attrs  map[string]any `json:"attrs"`
	}
	if err := format.DecodeMeta(step.Step, &recorded); err != nil {
		return err
	}
	name := sourceNameOf(recorded.CallID, recorded.Attrs)
	d.sought[name] = append(d.sought[name], step)
	return nil
}

// search reads the originals only as far as it needs to.
func (d *Builder) search(ctx context.Context) error {
	if len(d.sought) == 0 || d.opts.Originals == nil {
		return nil
	}
	for original, err := range d.opts.Originals {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		name := sourceNameOf(original.CallID, original.Attrs)
		if err := d.offer(name, original); err != nil {
			return err
		}
		if name.id != "" {
			// A hook's step has no source_id, and may commit to the same bytes.
			if err := d.offer(sourceName{call: name.call}, original); err != nil {
				return err
			}
		}
		if len(d.sought) == 0 {
			break
		}
	}
	return nil
}

func (d *Builder) offer(name sourceName, original record.Step) error {
	for _, step := range d.sought[name] {
		if err := d.open(step, original.Content); err != nil {
			return err
		}
	}
	d.sought[name] = slices.DeleteFunc(d.sought[name], func(s *disclosedStep) bool { return len(s.closed) == 0 })
	if len(d.sought[name]) == 0 {
		delete(d.sought, name)
	}
	return nil
}
