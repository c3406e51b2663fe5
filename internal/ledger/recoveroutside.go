package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/anchor/tiles"
	"github.com/deedlog/deedlog/internal/anchor/witness"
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
	shown    map[[2]string]bool // the witness and the tenant of each checkpoint that was shown
	found    int                // how many checkpoints they have shown
}

func (r *recovery) couldNotAsk(name string, err error) {
	r.outside.silent[name] = true
	r.warn("%s could not be asked for its newest checkpoint: %v", name, err)
}

// readOutside adds to the known checkpoints those that are kept outside. It may learn of further tenants.
func (r *recovery) readOutside(ctx context.Context, tenants []string) error {
	r.outside = outsideWord{reported: map[string]uint64{}, silent: map[string]bool{}, shown: map[[2]string]bool{}}
	places, err := r.keys.Places()
	if err != nil {
		return err
	}
	var refusal error
	for _, where := range r.Tiles {
		before := r.outside.found
		err := r.readTiles(ctx, where, tenants)
		if err == nil && r.outside.found == before {
			err = errors.New("it has no checkpoint of this ledger; name the place that was published to, without the tenant's folder")
		}
		if err != nil {
			refusal = errkind.Invalid.Mark(fmt.Errorf("the tiles in %s cannot be used: %w", where, err))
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

func witnessName(key format.WitnessKey) string { return "The witness " + key.Name() }

// addOutside takes a tenant's checkpoint that someone outside holds, and reports whether it is one.
func (r *recovery) addOutside(ctx context.Context, holder, tenant string, text []byte) bool {
	note, err := format.ParseNote(string(text))
	if err != nil || note.Origin != format.Origin(r.name, tenant) {
		return false
	}
	r.outside.found++
	config := sequence.Config{Tenant: tenant, Trust: &r.public.Trust}
	if _, fault := config.CheckNote(note); fault.Reason != "" {
		r.outside.reported[tenant] = max(r.outside.reported[tenant], note.Size)
		r.warn("%s has a checkpoint of %d events of tenant %s that these keys do not verify. If a key was changed, add --trust.", holder, note.Size, tenant)
		return true
	}
	r.notes[tenant] = append(r.notes[tenant], note)
	if !r.extends(ctx, tenant, claimOf(note.Checkpoint)) {
		r.warn("%s has a checkpoint of %d events of tenant %s, which the restored database did not have.", holder, note.Size, tenant)
	}
	return true
}

func (r *recovery) readTiles(ctx context.Context, where string, tenants []string) error {
	var place tiles.Getter
	if web, notWeb := outbound.New(where, 0); notWeb == nil {
		place = tiles.Web{Service: web}
	} else {
		stored, err := tiles.Open(ctx, where, "")
		if err != nil {
			return err
		}
		defer stored.Close()
		place = stored
		if !cloud.IsBucket(where) {
			if tenants, err = tenantFolders(where); err != nil {
				return err
			}
		}
	}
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

func (r *recovery) witnessAt(key format.WitnessKey) (outbound.Service, error) {
	return outbound.New(r.public.WitnessURLs[key.String()], 0)
}

func (r *recovery) readWitness(ctx context.Context, key format.WitnessKey, tenants []string) error {
	service, err := r.witnessAt(key)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		text, err := witness.Newest(ctx, service, format.Origin(r.name, tenant))
		if err != nil {
			return err
		}
		r.outside.shown[[2]string{key.String(), tenant}] = r.addOutside(ctx, witnessName(key), tenant, text)
	}
	return nil
}

// probeWitnesses asks the witnesses that show no checkpoint in the one way that all of them have:
// it offers a state that the tenant did reach. One that has gone further answers with its size.
func (r *recovery) probeWitnesses(ctx context.Context, t *tenantState) error {
	for _, w := range r.public.Trust.Witnesses {
		name := witnessName(w.Key)
		if r.outside.silent[name] || r.outside.shown[[2]string{w.Key.String(), t.Tenant}] {
			continue
		}
		size := uint64(1)
		known := r.bestCover(ctx, t.Tenant)
		if known != nil {
			size = known.Size
		}
		err := r.probe(ctx, w.Key, t, size, known)
		ahead, isAhead := errors.AsType[*witness.AheadError](err)
		if isAhead && ahead.Has <= t.mark.Tree.Size() { // the tenant has as many events, but are they the same?
			err = r.probe(ctx, w.Key, t, ahead.Has, nil)
			ahead, isAhead = errors.AsType[*witness.AheadError](err)
		}
		switch {
		case isAhead:
			t.unmet.Cosigned[w.Key.String()] = max(t.unmet.Cosigned[w.Key.String()], ahead.Has)
			r.warn("%s says that it has cosigned %d events of tenant %s.", name, ahead.Has, t.Tenant)
		case errors.Is(err, witness.ErrFork):
			t.forked = true
			r.warn("%s has cosigned other events of tenant %s.", name, t.Tenant)
		case err != nil && !errors.Is(err, witness.ErrUnknownLog):
			cause, _, _ := strings.Cut(err.Error(), "\n")
			r.couldNotAsk(name, errors.New(cause))
		}
	}
	return ctx.Err()
}

// probe offers a witness the tenant's log at a size. known, which may be nil, spares signing it.
func (r *recovery) probe(ctx context.Context, key format.WitnessKey, t *tenantState, size uint64, known *format.Note) error {
	service, err := r.witnessAt(key)
	if err != nil {
		return err
	}
	tree, _, err := r.prefix(ctx, t.Tenant, size, r.checkpointOf(t.Tenant, t.mark))
	if err != nil {
		return err
	}
	offered := r.checkpointOf(t.Tenant, keyring.Mark{Tree: tree})
	text, err := r.signAgain(ctx, offered, known)
	if err != nil {
		return err
	}
	note, err := format.ParseNote(text)
	if err != nil {
		return err
	}
	prove := func(from uint64) ([]format.Hash, error) {
		_, proof, err := r.prefix(ctx, t.Tenant, from, offered)
		return proof, err
	}
	_, err = witness.Ask(ctx, service, key, witness.Request{Note: note, LogKey: r.public.LogKey(), Prove: prove})
	return err
}
