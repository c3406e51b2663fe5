package store

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/stack"
)

type request struct {
	op    func(*Tx) error
	needs Needs
	once  format.Hash // the key of the reply that op will look for, if any
	err   error
	done  chan struct{}
}

// size counts the rows that a request reads and writes, of which each costs about as much as an event.
func (r *request) size() int {
	size := r.needs.Size
	hasRun := r.needs.Run != 0 || r.needs.Source != ""
	hasReply := r.once != format.Hash{}
	for _, hasRow := range []bool{hasRun, hasReply, r.needs.State} {
		if hasRow {
			size++
		}
	}
	return max(size, 1)
}

// Write runs op under the tenant's lock, and returns once what it staged is
// durable. If op fails, nothing that it staged is kept.
//
// Writes that arrive during a commit share the next one, as far as they fit. There is
// no timer, so a lone writer waits for nothing but the disk. If Write returns ctx's
// error, op has not run and never will.
func (s *Store) Write(ctx context.Context, tenant string, op func(*Tx) error) error {
	return s.WriteNeeding(ctx, tenant, Needs{}, op)
}

// WriteNeeding is [Store.Write] for an op that says what it will read.
func (s *Store) WriteNeeding(ctx context.Context, tenant string, needs Needs, op func(*Tx) error) error {
	return s.submit(ctx, tenant, &request{op: op, needs: needs})
}

func (s *Store) submit(ctx context.Context, tenant string, r *request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.done = make(chan struct{})
	if err := s.enqueue(tenant, r); err != nil {
		return err
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		if s.withdraw(tenant, r) {
			return ctx.Err()
		}
		<-r.done
	}
	return r.err
}

func (s *Store) enqueue(tenant string, r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	waiting, draining := s.queues[tenant]
	s.queues[tenant] = append(waiting, r)
	if !draining {
		s.busy.Go(func() { s.drain(tenant) })
	}
	return nil
}

func (s *Store) withdraw(tenant string, r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.queues[tenant], r)
	if i >= 0 {
		s.queues[tenant] = slices.Delete(s.queues[tenant], i, i+1)
	}
	return i >= 0
}

func (s *Store) drain(tenant string) {
	stack.Grow()
	for s.pending(tenant) {
		s.commitGroup(tenant)
	}
}

// commitGroup runs in one transaction a group of the requests that wait once the lock is won, and answers them.
func (s *Store) commitGroup(tenant string) {
	var group []*request
	begun := false
	// The limit ends the wait for a database server that has stopped answering.
	ctx, cancel := context.WithTimeout(context.Background(), 2*lockTimeout)
	err := s.transact(ctx, tenant, func(tx *Tx) error {
		begun = true
		group = s.take(tenant, maxGroupSize)
		if err := tx.readAhead(group); err != nil {
			return err
		}
		for _, r := range group {
			r.err = tx.attempt(r.op)
		}
		return nil
	})
	cancel()
	if !begun {
		group = s.take(tenant, math.MaxInt) // they all fail with err
	}
	for _, r := range group {
		if err != nil {
			r.err = err
		}
		close(r.done)
	}
}

// pending reports whether requests wait. If none does, draining ends.
func (s *Store) pending(tenant string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queues[tenant]) > 0 {
		return true
	}
	delete(s.queues, tenant)
	return false
}

// maxGroupSize bounds the sum of the sizes of a group's requests, and so the time for which one tenant keeps
// SQLite's writer, or a connection to PostgreSQL, from the others.
const maxGroupSize = 1024

// take removes the oldest requests that fit into a size. The first is taken whatever its size, since a write is all or nothing.
func (s *Store) take(tenant string, room int) []*request {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := s.queues[tenant]
	n := 0
	for _, r := range waiting {
		room -= r.size()
		if room < 0 && n > 0 {
			break
		}
		n++
	}
	s.queues[tenant] = slices.Clone(waiting[n:]) // so that the queue does not keep the group in memory
	return waiting[:n]
}

// WriteAlone is like Write, in a transaction of its own and on the caller's
// goroutine.
func (s *Store) WriteAlone(ctx context.Context, tenant string, op func(*Tx) error) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	return s.transact(ctx, tenant, op)
}

// transactAside runs f in a transaction that extends no chain, under a lock of its own name.
func (s *Store) transactAside(ctx context.Context, lock string, f func(session) error, committed func()) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	ledger, err := s.State(ctx)
	if err != nil {
		return err
	}
	if ledger.FromBackup {
		return ErrRecovering // so that reading a backup does not change it
	}
	return s.backend.transact(ctx, lock, f, committed)
}

// exclusively runs f in a transaction that keeps out the writers of all tenants.
func (s *Store) exclusively(ctx context.Context, f func(session) error) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	return s.backend.transact(ctx, allTenants, func(sql session) error {
		// A session may put off asking for the lock, and f may read through another.
		if err := sql.flush(); err != nil {
			return err
		}
		return f(sql)
	}, func() {})
}

// Confirm returns once everything that has been read of a tenant is durable. See [Tx.RequireDurable].
func (s *Store) Confirm(ctx context.Context, tenant string) error {
	if !s.dialect.replicated {
		return nil
	}
	return s.Write(ctx, tenant, func(tx *Tx) error {
		tx.RequireDurable()
		return nil
	})
}

// Rehearse does all that appending an event takes, but the commit.
func (s *Store) Rehearse(ctx context.Context, tenant string) error {
	rehearsed := errors.New("rehearsed")
	err := s.WriteAlone(ctx, tenant, func(tx *Tx) error {
		tx.Append(Draft{Subject: format.Upkeep(format.ActionHeartbeat), Meta: []byte("{}")})
		if err := tx.flush(); err != nil {
			return err
		}
		return rehearsed // any error rolls back
	})
	if errors.Is(err, rehearsed) {
		return nil
	}
	return err
}

// hold keeps the store open until s.busy.Done is called.
func (s *Store) hold(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.busy.Add(1)
	return nil
}
