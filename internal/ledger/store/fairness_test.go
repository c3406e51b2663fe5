package store

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func (s *Store) queued(tenant string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queues[tenant])
}

func TestAGroupIsBounded(t *testing.T) {
	s, _ := newStore(t)
	unlock := holdLock(t, s, "acme")
	var writers sync.WaitGroup
	var groups []string
	var last *Tx
	for i, size := range []int{maxGroupSize / 2, maxGroupSize / 2, 0, 3 * maxGroupSize, 1, 1} {
		note := func(tx *Tx) error {
			if tx != last {
				last, groups = tx, append(groups, "")
			}
			groups[len(groups)-1] += fmt.Sprint(i)
			return appendOne(tx)
		}
		writers.Go(func() { OK(t, s.WriteNeeding(ctx, "acme", Needs{Size: size}, note)) })
		Eventually(t, "the write is queued", func() bool { return s.queued("acme") == i+1 })
	}
	unlock()
	writers.Wait()
	Equal(t, strings.Join(groups, " "), "01 2 3 45", "the writes of each transaction")
}

func TestTenantsTakeTurnsAtSQLitesWriter(t *testing.T) {
	s, _ := newSQLiteStore(t)
	w := s.backend.(*writer)
	unlock := holdLock(t, s, "flood")
	var writers sync.WaitGroup
	var order []string
	write := func(tenant string) {
		OK(t, s.WriteAlone(ctx, tenant, func(*Tx) error {
			order = append(order, tenant)
			return nil
		}))
	}
	for range 8 {
		writers.Go(func() { write("flood") })
	}
	Eventually(t, "the flood waits behind itself", func() bool { return w.tenants.Waiting("flood") == 8 })
	writers.Go(func() { write("quiet") })
	Eventually(t, "the quiet tenant waits for the writer", func() bool { return w.turn.Waiting("") == 1 })
	unlock()
	writers.Wait()
	Equal(t, strings.Join(order, " "), "quiet"+strings.Repeat(" flood", 8), "the order")
}

func TestReadersCannotKeepATokenFromBeingLookedUp(t *testing.T) {
	s, _ := newStore(t)
	for range poolSize {
		conn := Must(s.reader.Conn(ctx))
		defer conn.Close()
	}
	patient, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, err := s.Token(patient, "tok-unknown")
	OK(t, err)
}
