package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

const placesFile = "places.json"

// A Place is where this host has put checkpoints. A recovery looks there.
type Place struct {
	Kind  PlaceKind `json:"kind"`
	Where string    `json:"where"` // an absolute path or a URL
}

// A PlaceKind says what a place holds.
type PlaceKind string

// The kinds of place.
const (
	Tiles   PlaceKind = "tiles"
	Exports PlaceKind = "exports"
)

// Places returns those that [Keyring.AddPlace] was given.
func (k Keyring) Places() (places []Place, err error) {
	text, err := os.ReadFile(k.path(placesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := format.Decode(text, &places); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); mend it or delete it", k.path(placesFile), err)
	}
	return places, nil
}

// AddPlace durably remembers a place.
func (k Keyring) AddPlace(ctx context.Context, place Place) error {
	if places, err := k.Places(); err != nil || slices.Contains(places, place) {
		return err
	}
	unlock, err := k.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	places, err := k.Places()
	if err != nil || slices.Contains(places, place) {
		return err
	}
	return durable.WriteFile(k.path(placesFile), append(format.Encode(append(places, place)), '\n'))
}
