package store

import (
	"context"
	"iter"
	"strconv"
)

// Long reads go a page at a time, so that a slow consumer holds no transaction
// open and cannot make the write-ahead log grow.
const pageSize = 256

var onePage = ` LIMIT ` + strconv.Itoa(pageSize)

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

func collect[T any](ctx context.Context, s *Store, scan func(row) (T, error), query string, args ...any) (items []T, err error) {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// conditions builds the optional part of a WHERE clause.
type conditions struct {
	sql  string
	args []any
}

func (c *conditions) and(wanted bool, condition string, args ...any) {
	if wanted {
		c.sql, c.args = c.sql+" AND "+condition, append(c.args, args...)
	}
}
