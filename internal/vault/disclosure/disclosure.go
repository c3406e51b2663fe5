// Package disclosure opens the commitments of a run's steps, with content from the vault or from the
// original steps. It needs no ledger, so it can run where the vault's secret key is.
package disclosure

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

// Secrets are what a server sends for one disclosure.
type Secrets struct {
	Origin string   `json:"origin"`
	Run    uint64   `json:"run"`
	Steps  []Secret `json:"steps"`
}

// A Secret is a stored step with its salts and its vault entry. An erased step has only its index.
type Secret struct {
	Index uint64 `json:"index"`
	Meta  []byte `json:"step,omitzero"`
	Salts []byte `json:"salts,omitzero"`
	Entry []byte `json:"encrypted,omitzero"`
	// Seq is for the ledger's record of the reading.
	Seq uint64 `json:"-"`
}

// FromSecrets returns the disclosure of the steps in the JSON of [Secrets].
func FromSecrets(ctx context.Context, file []byte, opts record.DiscloseOptions) (record.Evidence, error) {
	d, err := New(opts)
	if err != nil {
		return record.Evidence{}, err
	}
	var secrets Secrets
	if err := format.DecodeMeta(file, &secrets); err != nil {
		return record.Evidence{}, fmt.Errorf("the steps' secrets cannot be read: %w", err)
	}
	for _, step := range secrets.Steps {
		if err := d.Add(step); err != nil {
			return record.Evidence{}, err
		}
	}
	return d.Finish(ctx, secrets.Origin, secrets.Run)
}

// A Builder makes one disclosure.
type Builder struct {
	opts       record.DiscloseOptions
	identities vault.Identities

	steps []*disclosedStep
	// sought holds the steps that still lack content, by how their source names them.
	sought map[sourceName][]*disclosedStep
	size   int
	opened []uint64 // the seqs of the entries that were decrypted

	erased, roleless format.Ranges
	// unkept has the steps of which some content is left out, since the vault keeps only commands.
	unkept format.Ranges
}

type disclosedStep struct {
	format.DisclosedStep
	closed map[string]vault.Commitment // the wanted roles that are not opened yet
	lack   string                      // why the vault did not open them
}

// New returns a builder with no step yet.
func New(opts record.DiscloseOptions) (*Builder, error) {
	d := &Builder{opts: opts, sought: map[sourceName][]*disclosedStep{}}
	for _, role := range opts.Roles {
		if err := format.CheckRole(role); err != nil {
			return nil, errkind.Invalid.Mark(err)
		}
	}
	for _, file := range opts.Identities {
		identities, err := vault.ParseIdentities(file)
		if err != nil {
			return nil, errkind.Invalid.Mark(err)
		}
		d.identities = append(d.identities, identities...)
	}
	return d, nil
}

func (d *Builder) wants(role string) bool {
	if len(d.opts.Roles) == 0 {
		return role != "source" // which may hold the content of other steps
	}
	return slices.Contains(d.opts.Roles, role)
}

// Add takes the next step, and opens what the vault has of it.
func (d *Builder) Add(s Secret) error {
	if s.Meta == nil {
		d.erased.Add(s.Index)
		return nil
	}
	closed := vault.CommitmentsOf(s.Meta, s.Salts)
	maps.DeleteFunc(closed, func(role string, _ vault.Commitment) bool { return !d.wants(role) })
	if len(closed) == 0 {
		d.roleless.Add(s.Index)
		return nil
	}
	content, lack := d.fromVault(s.Entry)
	if content != nil {
		d.opened = append(d.opened, s.Seq)
	}
	if hasOnlyCommand(s, content) {
		lack = lacksAllButCommand
	}
	step := &disclosedStep{closed: closed, lack: lack}
	step.DisclosedStep = format.DisclosedStep{Index: s.Index, Step: s.Meta, Content: map[string]format.Opening{}}
	d.steps = append(d.steps, step)
	d.size += len(s.Meta)
	if err := d.open(step, content); err != nil {
		return err
	}
	if len(step.closed) == 0 {
		return nil
	}
	return d.seek(step)
}

// Opened returns the seqs of the steps whose entries have been decrypted.
func (d *Builder) Opened() []uint64 { return d.opened }

func hasOnlyCommand(s Secret, content map[string][]byte) bool {
	command, has := content[vault.RoleCommand]
	return has && len(content) == 1 && vault.CommitmentsOf(s.Meta, s.Salts)[vault.RoleCommand].OpensWith(command)
}

const (
	lacksKey           = "is in the vault, which needs its secret key"
	lacksRightKey      = "is in the vault under another key than the given one"
	lacksEntry         = "is not in the vault"
	lacksAllButCommand = "is not in the vault, which has only the command"
)

// leaveOutUnkept lets a disclosure go without what a vault of commands never had, unless that was asked for by name.
func (d *Builder) leaveOutUnkept() {
	isPartial := func(s *disclosedStep) bool { return s.lack == lacksAllButCommand }
	if len(d.opts.Roles) > 0 || !slices.ContainsFunc(d.steps, isPartial) {
		return
	}
	stepsWereMeant := d.opts.Only != "" || d.opts.Originals != nil
	d.steps = slices.DeleteFunc(d.steps, func(s *disclosedStep) bool {
		mayLack := isPartial(s) || s.lack == lacksEntry && !stepsWereMeant
		if !mayLack || len(s.closed) == 0 {
			return false
		}
		d.unkept.Add(s.Index)
		clear(s.closed)
		return len(s.Content) == 0
	})
}

// fromVault returns an entry's content, and what to say if that does not serve.
func (d *Builder) fromVault(entry []byte) (content map[string][]byte, lack string) {
	switch {
	case entry == nil:
		return nil, lacksEntry
	case len(d.identities) == 0:
		return nil, lacksKey
	}
	content, err := d.identities.Decrypt(entry)
	if errors.Is(err, vault.ErrOtherKey) {
		return nil, lacksRightKey
	}
	return content, "is damaged in the vault"
}

// open takes whichever of content the step commits to.
func (d *Builder) open(step *disclosedStep, content map[string][]byte) error {
	const overhead = 128 // of a role's JSON
	for role, c := range step.closed {
		data, has := content[role]
		if has && c.OpensWith(data) {
			step.Content[role] = format.Opening{Salt: c.Salt, Data: append([]byte{}, data...)}
			d.size += base64.StdEncoding.EncodedLen(len(data)) + overhead
			delete(step.closed, role)
		}
	}
	if d.size > format.MaxDisclosure-format.MaxLine {
		err := errkind.Invalid.Errorf("the disclosure is over the limit of %d MiB", format.MaxDisclosure>>20)
		return remedy.ChooseFewerStepsOrRoles.For(err)
	}
	return nil
}

// Finish looks among the originals for what is still lacking, and returns the file.
func (d *Builder) Finish(ctx context.Context, origin string, run uint64) (record.Evidence, error) {
	erasedWereMeant := d.opts.Only != "" || len(d.steps) == 0
	if len(d.erased) > 0 && erasedWereMeant {
		const text = "nothing can be disclosed of %s: an erasure destroys the salts, so no content can be shown to match"
		return record.Evidence{}, fmt.Errorf(text, d.erased.Named("the erased step"))
	}
	if err := d.search(ctx); err != nil {
		return record.Evidence{}, err
	}
	d.leaveOutUnkept()
	if slices.ContainsFunc(d.steps, func(s *disclosedStep) bool { return len(s.closed) > 0 }) {
		return record.Evidence{}, d.errLacking()
	}
	if len(d.steps) == 0 {
		return record.Evidence{}, d.errNothing()
	}
	file := format.Disclosure{Format: format.DisclosureFormat, Origin: origin, Run: run}
	for _, step := range d.steps {
		file.Steps = append(file.Steps, step.DisclosedStep)
	}
	return record.Evidence{File: file.File(), Warnings: d.warnings()}, nil
}
