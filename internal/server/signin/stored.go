package signin

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/ledger/store"
)

// An ending is a value that is kept until some time.
type ending interface{ endsAt() time.Time }

// A table has the values of one kind in the database, as JSON.
type table[T ending] struct {
	store *store.Store
	kind  string
}

// A stored is a value as it was read. Saving or deleting it fails with [store.ErrSignInChanged] if it has changed since.
type stored[T any] struct {
	value  T
	exists bool
	row    store.SignIn
}

func decoded[T any](row store.SignIn) (*stored[T], error) {
	s := &stored[T]{row: row, exists: row.Body != nil}
	if !s.exists {
		return s, nil
	}
	return s, json.Unmarshal(row.Body, &s.value)
}

func (t table[T]) get(ctx context.Context, name string) (*stored[T], error) {
	row, err := t.store.SignIn(ctx, t.kind, name)
	if err != nil {
		return nil, err
	}
	return decoded[T](row)
}

func (t table[T]) all(ctx context.Context) ([]*stored[T], error) {
	rows, err := t.store.SignIns(ctx, t.kind)
	if err != nil {
		return nil, err
	}
	all := make([]*stored[T], len(rows))
	for i, row := range rows {
		all[i], err = decoded[T](row)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// add stores a value under a random name, and fails if that is taken.
func (t table[T]) add(ctx context.Context, name string, value T) error {
	s, err := t.get(ctx, name)
	if err != nil {
		return err
	}
	if s.exists {
		return store.ErrSignInChanged
	}
	s.value = value
	return t.save(ctx, s)
}

func (t table[T]) save(ctx context.Context, s *stored[T]) (err error) {
	s.row.Body, err = json.Marshal(s.value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return t.store.SaveSignIn(ctx, &s.row, s.value.endsAt())
}

// update saves what change makes of a value, or of the zero one if there is none. It may call change more than once.
func (t table[T]) update(ctx context.Context, name string, change func(*T)) (T, error) {
	for {
		s, err := t.get(ctx, name)
		if err != nil {
			return *new(T), err
		}
		change(&s.value)
		if err := t.save(ctx, s); !errors.Is(err, store.ErrSignInChanged) {
			return s.value, err
		}
	}
}

// remove deletes a value whatever it is by now.
func (t table[T]) remove(ctx context.Context, name string) error {
	for {
		s, err := t.get(ctx, name)
		if err != nil || !s.exists {
			return err
		}
		if err := t.store.DeleteSignIn(ctx, s.row); !errors.Is(err, store.ErrSignInChanged) {
			return err
		}
	}
}
