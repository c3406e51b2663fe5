package recovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// This file asks those outside the ledger how far its tenants had come: its witnesses, and
// the places to which it has published or exported.

// outsideWord is what they have said.
type outsideWord struct {
	// reported is the largest size, by tenant, of a checkpoint whose signature could not be checked.
	reported map[string]uint64
	silent   map[string]bool    // those that could not be asked, by name
	shown    map[witnessOf]bool // whether it has shown its checkpoint
	found    int                // how many checkpoints they have shown
}

type witnessOf struct{ key, tenant string }

func (r *recovery) couldNotAsk(name string, err error) {
	r.outside.silent[name] = true
	r.warn("%s could not be asked for its newest checkpoint: %v", name, err)
}

// readOutside adds to the known checkpoints those that are kept outside. It may learn of further tenants.
func (r *recovery) readOutside(ctx context.Context, tenants []string) error {
	r.outside = outsideWord{reported: map[string]uint64{}, silent: map[string]bool{}, shown: map[witnessOf]bool{}}
	places, err := r.ledger.Keyring.Places()
	if err != nil {
		return err
	}
	var refusal error
	for _, where := range r.opts.Tiles {
		before := r.outside.found
		err := r.readTiles(ctx, where, tenants)
		if err == nil && r.outside.found == before {
			err = errors.New("it has no checkpoint of this ledger; name the place that was published to, without the tenant's folder")
		}
		if err != nil {
			refusal = errkind.Invalid.Errorf("the tiles in %s cannot be used: %w", where, err)
		}
	}
	for _, place := range places {
		read := r.readTiles
		if place.Kind == keyring.Exports {
			read = r.readBucket
		}
		if err := read(ctx, place.Where, tenants); err != nil {
			r.couldNotAsk("The place "+place.Where, err)
		}
	}
	for _, w := range r.public.Trust.Witnesses {
		if err := r.readWitness(ctx, w.Key, tenants); err != nil {
			r.couldNotAsk(witnessName(w.Key), err)
		}
	}
	if err := r.rememberAll(ctx); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refusal
}

// addOutside takes a tenant's checkpoint that someone outside holds, and reports whether it is one.
func (r *recovery) addOutside(ctx context.Context, holder, tenant string, text []byte) bool {
	note, err := format.ParseNote(string(text))
	if err != nil || note.Origin != r.ledger.Log(tenant).Origin() {
		return false
	}
	r.outside.found++
	config := sequence.Config{Tenant: tenant, Trust: &r.public.Trust}
	if _, finding := config.CheckNote(note); finding.Reason != "" {
		r.outside.reported[tenant] = max(r.outside.reported[tenant], note.Size)
		r.warn("%s has a checkpoint of %d events of tenant %s that these keys do not verify. If a key was changed, add --trust.",
			holder, note.Size, tenant)
		return true
	}
	r.notes[tenant] = append(r.notes[tenant], note)
	if !extends(ctx, r.ledger.Log(tenant), claimOf(note)) {
		r.warn("%s has a checkpoint of %d events of tenant %s, which the restored database did not have.", holder, note.Size, tenant)
	}
	return true
}

func (r *recovery) readTiles(ctx context.Context, where string, tenants []string) error {
	if web, notWeb := outbound.New(where, 0); notWeb == nil {
		return r.readCheckpoints(ctx, tiles.Web{Service: web}, where, tenants)
	}
	stored, err := tiles.Open(ctx, where, "")
	if err != nil {
		return err
	}
	defer stored.Close()
	if !cloud.IsBucket(where) {
		tenants, err = tenantFolders(where)
		if err != nil {
			return err
		}
	}
	return r.readCheckpoints(ctx, stored, where, tenants)
}

func (r *recovery) readCheckpoints(ctx context.Context, place tiles.Getter, where string, tenants []string) error {
	for _, tenant := range tenants {
		text, err := place.Get(ctx, tenant+"/"+tiles.CheckpointFile)
		if err != nil {
			return err
		}
		r.addOutside(ctx, "The place "+where, tenant, text)
	}
	return nil
}

// tenantFolders lists the subfolders that have a tenant's name.
func tenantFolders(dir string) (tenants []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such folder on this host")
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() && format.CheckName("tenant", entry.Name()) == nil {
			tenants = append(tenants, entry.Name())
		}
	}
	return tenants, err
}

// readBucket reads the cover of each tenant's last segment.
func (r *recovery) readBucket(ctx context.Context, url string, _ []string) error {
	bucket, err := cloud.OpenBucket(ctx, url)
	if err != nil {
		return err
	}
	defer bucket.Close()
	segments, err := archive.List(ctx, bucket, "")
	if err != nil {
		return err
	}
	done := map[string]bool{}
	for _, s := range slices.Backward(segments) {
		if done[s.Tenant] || len(s.Manifests) == 0 {
			continue
		}
		done[s.Tenant] = true
		file, err := s.Manifest(ctx, bucket)
		if err != nil {
			return err
		}
		m, err := format.ParseManifest(file.Data)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		r.addOutside(ctx, "The bucket "+url, s.Tenant, []byte(m.Cover))
	}
	return nil
}
