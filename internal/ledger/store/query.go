package store

import (
	"context"
	"database/sql"
	"iter"
	"strconv"
	"strings"
)

// Long reads go a page at a time, so that a slow consumer holds no transaction
// open and cannot make the write-ahead log grow.
const pageSize = 256

var onePage = ` LIMIT ` + strconv.Itoa(pageSize)

// pages yields the items of one page after another. Each page starts after the key of the last item.
func pages[T any](from uint64, key func(T) uint64, page func(from uint64) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for next := from; ; {
			items, err := page(next)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if len(items) < pageSize {
				return
			}
			next = key(items[len(items)-1]) + 1
		}
	}
}

// pageKey spells the column by which pages go. Where a narrower index serves, it hides the
// column from the planner, which would read the whole table in order to save a sort.
func pageKey(column string, narrower bool) string {
	if narrower {
		return "+" + column
	}
	return column
}

// A rowSource runs a query for one row, within a transaction or outside one.
type rowSource func(query string, args ...any) row

type row interface{ Scan(dest ...any) error }

func (s *Store) rows(ctx context.Context) rowSource {
	return func(query string, args ...any) row {
		return s.reader.QueryRowContext(ctx, s.dialect.spell(query), args...)
	}
}

// lookups is rows for queries that go straight to one row. SQLite answers those in less time than it
// takes to start the goroutines that would watch ctx, so ctx is only checked before each.
func (s *Store) lookups(ctx context.Context) rowSource {
	if !s.dialect.inProcess {
		return s.rows(ctx)
	}
	unwatched := s.rows(context.WithoutCancel(ctx))
	return func(query string, args ...any) row {
		if err := ctx.Err(); err != nil {
			return failedRow{err}
		}
		return unwatched(query, args...)
	}
}

func (s *Store) each(ctx context.Context, visit func(row) error, query string, args ...any) error {
	rows, err := s.reader.QueryContext(ctx, s.dialect.spell(query), args...)
	if err != nil {
		return err
	}
	return visitRows(rows, visit)
}

// eachOften is each for one of the few quick queries that a server runs for every request. SQLite takes
// longer to parse such a query than to answer it, so it is kept. PostgreSQL has connections for them alone.
func (s *Store) eachOften(ctx context.Context, visit func(row) error, query string, args ...any) error {
	if p, isPostgres := s.backend.(*postgres); isPostgres {
		rows, err := p.quick.QueryContext(ctx, numbered(query), args...)
		if err != nil {
			return err
		}
		return visitRows(rows, visit)
	}
	select {
	case s.quickReaders <- struct{}{}:
		defer func() { <-s.quickReaders }()
	case <-ctx.Done():
		return ctx.Err()
	}
	statement, err := s.kept(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(context.WithoutCancel(ctx), args...)
	if err != nil {
		return err
	}
	return visitRows(rows, visit)
}

// kept returns a query's statement, which is closed with the database.
func (s *Store) kept(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, exists := s.statements.Load(query); exists {
		return statement.(*sql.Stmt), nil
	}
	prepared, err := s.reader.PrepareContext(ctx, s.dialect.spell(query))
	if err != nil {
		return nil, err
	}
	statement, _ := s.statements.LoadOrStore(query, prepared)
	return statement.(*sql.Stmt), nil
}

func visitRows(rows *sql.Rows, visit func(row) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func collect[T any](ctx context.Context, s *Store, scan func(row) (T, error), query string, args ...any) (items []T, err error) {
	err = s.each(ctx, func(r row) error {
		item, err := scan(r)
		items = append(items, item)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return items, nil
}

func scanOne[T any](r row) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

func scanAll(r row, columns int) ([]any, error) {
	values, into := make([]any, columns), make([]any, columns)
	for i := range values {
		into[i] = &values[i]
	}
	return values, r.Scan(into...)
}

func insertInto(table string, columns []string) string {
	return `INSERT INTO ` + table + ` (` + strings.Join(columns, ", ") + `) VALUES (?` + strings.Repeat(", ?", len(columns)-1) + `)`
}

// conditions builds the optional part of a WHERE clause.
type conditions struct {
	sql  string
	args []any
}

func (c *conditions) and(wanted bool, condition string, args ...any) {
	if wanted {
		c.sql += " AND " + condition
		c.args = append(c.args, args...)
	}
}
