package ledger

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// maxSecrets bounds what a server holds in memory for one disclosure.
const maxSecrets = 128 << 20

type secretsFile struct {
	Origin string       `json:"origin"`
	Run    uint64       `json:"run"`
	Steps  []stepSecret `json:"steps"`
}

type stepSecret struct {
	Index uint64 `json:"index"`
	Meta  []byte `json:"step,omitzero"`
	Salts []byte `json:"salts,omitzero"`
	Entry []byte `json:"encrypted,omitzero"`
}

// secrets returns a file with the salts and the encrypted content of the steps in
// only, as in [DiscloseOptions.Only]. With it [discloseSecrets] makes a disclosure
// on another host, so that the vault's secret key need not come to this one.
func (r *Run) secrets(ctx context.Context, only string) ([]byte, error) {
	file := secretsFile{Origin: format.Origin(r.ledger.name, r.tenant), Run: r.id}
	size := 0
	err := r.eachSecret(ctx, only, func(index uint64, meta, salts, entry []byte) error {
		if size += len(meta) + len(entry); size > maxSecrets {
			return errkind.Invalid.Mark(fmt.Errorf("these steps are over the limit of %d MiB; choose fewer with --only", maxSecrets>>20))
		}
		file.Steps = append(file.Steps, stepSecret{index, meta, salts, entry})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// discloseSecrets is [Run.Disclose] for the steps in a file of [Run.secrets].
func discloseSecrets(ctx context.Context, secrets []byte, opts DiscloseOptions) (Evidence, error) {
	d, err := newDisclosure(opts)
	if err != nil {
		return Evidence{}, err
	}
	var file secretsFile
	if err := format.DecodeMeta(secrets, &file); err != nil {
		return Evidence{}, fmt.Errorf("the steps' secrets cannot be read: %w", err)
	}
	for _, step := range file.Steps {
		if err := d.add(step.Index, step.Meta, step.Salts, step.Entry); err != nil {
			return Evidence{}, err
		}
	}
	return d.finish(ctx, file.Origin, file.Run)
}
