package store

import (
	"errors"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestOneWriteAmongReadsNeedsOneConnection(t *testing.T) {
	s, _ := newSQLiteStore(t)
	own := s.backend.(*writer).db
	connections := func() int { return s.reader.Stats().OpenConnections + own.Stats().OpenConnections }
	OK(t, s.Write(ctx, "acme", appendOne))
	Equal(t, connections(), 1, "the connections after the write")
	Equal(t, Must(s.Head(ctx, "acme")).Seq, 1, "the head")
	Equal(t, connections(), 1, "the connections after a read")

	OK(t, s.Write(ctx, "acme", appendOne))
	Equal(t, own.Stats().OpenConnections, 1, "the writer's own connections after a second write")
}

func TestALentConnectionComesBackReadOnlyAndInNoTransaction(t *testing.T) {
	for name, op := range map[string]func(*Tx) error{
		"a commit":  appendOne,
		"a refusal": func(*Tx) error { return errors.New("refused") },
		"a panic":   func(*Tx) error { panic("a bug") },
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newSQLiteStore(t)
			func() {
				defer func() { _ = recover() }()
				_ = s.WriteAlone(ctx, "acme", op)
			}()
			Equal(t, s.reader.Stats().Idle, 1, "the readers' idle connections")
			Equal(t, Must(scanOne[bool](s.rows(ctx)(`PRAGMA query_only`))), true, "it is read-only")
			OK(t, s.Write(ctx, "acme", appendOne)) // through another connection, which an open transaction would keep out
		})
	}
}

func TestALentConnectionThatFailsIsClosed(t *testing.T) {
	s, _ := newSQLiteStore(t)
	err := s.WriteAlone(ctx, "acme", func(tx *Tx) error { return tx.sql.exec(`ROLLBACK`) }) // so that the commit fails
	Equal(t, err != nil, true, "the write failed")
	Equal(t, s.reader.Stats().OpenConnections, 0, "the readers' connections")
	OK(t, s.Write(ctx, "acme", appendOne))
}

func TestEveryWriteHasTheSameSettings(t *testing.T) {
	s, _ := newSQLiteStore(t)
	for _, which := range []string{"first", "second"} {
		OK(t, s.WriteAlone(ctx, "acme", func(tx *Tx) error {
			for pragma, want := range map[string]int{"synchronous": 2, "fullfsync": 1, "foreign_keys": 1, "busy_timeout": 30_000} {
				Equal(t, Must(scanOne[int](tx.sql.row(`PRAGMA `+pragma))), want, pragma+" in the "+which+" write")
			}
			return nil
		}))
	}
}
