package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
)

// This file has the blocks of the account's index, and the terms by which they are found.

// A Block is a few lines of one session, such as its calls of one hour.
type Block struct {
	ID       int64
	Session  string
	Listings []Listing
	Body     []byte
}

// A Listing gives a block one place under some terms.
type Listing struct {
	StartAt, EndAt int64
	Seq            uint64
	// Masks has, by term, a bit for each line that has it.
	Masks map[int64]int64
}

// AddBlock adds a block that the index does not have.
func (tx AccountTx) AddBlock(b Block) error {
	// For each listing this has its start, its seq, the number of its terms, and those.
	var listed []byte
	for _, l := range b.Listings {
		listed = appendNumbers(listed, l.StartAt, int64(l.Seq), int64(len(l.Masks)))
		for term, mask := range l.Masks {
			term = tx.blinder.one(term)
			listed = appendNumbers(listed, term)
			err := tx.sql.exec(`INSERT INTO deedlog_account_terms (tenant, term, start_at, seq, block, end_at, mask) `+
				`VALUES (?, ?, ?, ?, ?, ?, ?)`, tx.tenant, term, l.StartAt, l.Seq, b.ID, l.EndAt, mask)
			if err != nil {
				return err
			}
		}
	}
	body, locker, err := tx.smith.lock(sessionLocker(b.Session), b.Body)
	if err != nil {
		return err
	}
	return tx.sql.exec(`INSERT INTO deedlog_account_blocks (tenant, block, session, terms, body, locker) VALUES (?, ?, ?, ?, ?, ?)`,
		tx.tenant, b.ID, b.Session, listed, body, locker)
}

const numberSize = 8

func appendNumbers(to []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		to = binary.BigEndian.AppendUint64(to, uint64(n))
	}
	return to
}

func numbersIn(data []byte) (numbers []int64) {
	for n := range slices.Chunk(data[:len(data)/numberSize*numberSize], numberSize) {
		numbers = append(numbers, int64(binary.BigEndian.Uint64(n)))
	}
	return numbers
}

// A StoredBlock is what it takes to remove a block.
type StoredBlock struct {
	ID      int64
	Session string
	listed  []byte
}

// Rows returns about how many rows the block has.
func (b StoredBlock) Rows() int { return len(b.listed) / numberSize }

// BlocksOf returns the blocks of some sessions.
func (s *Store) BlocksOf(ctx context.Context, tenant string, sessions []string) ([]StoredBlock, error) {
	scan := func(r row) (b StoredBlock, err error) {
		err = r.Scan(&b.ID, &b.Session, &b.listed)
		return b, err
	}
	return collectByKey(ctx, s, scan, sessions,
		`SELECT block, session, terms FROM deedlog_account_blocks WHERE tenant = ? AND session IN %s`, tenant)
}

// DeleteBlock removes a block and its terms.
func (tx AccountTx) DeleteBlock(b StoredBlock) error {
	const head = 3
	for rest := numbersIn(b.listed); len(rest) >= head; {
		startAt, seq := rest[0], rest[1]
		end := head + min(uint64(rest[2]), uint64(len(rest)-head))
		for _, term := range rest[head:end] {
			err := tx.sql.exec(`DELETE FROM deedlog_account_terms WHERE tenant = ? AND term = ? AND start_at = ? AND seq = ? AND block = ?`,
				tx.tenant, term, startAt, seq, b.ID)
			if err != nil {
				return err
			}
		}
		rest = rest[end:]
	}
	return tx.sql.exec(`DELETE FROM deedlog_account_blocks WHERE tenant = ? AND block = ?`, tx.tenant, b.ID)
}

// A BlockPlace is where a block stands under a term.
type BlockPlace struct {
	StartAt int64
	Seq     uint64
	ID      int64
}

// A BlockQuery asks for a page of the blocks that have the first of the terms.
type BlockQuery struct {
	Terms []int64
	// After is the last block of the page before, or a place before the first.
	After BlockPlace
	// A block must end at or after Since, and start at or before Until.
	Since, Until int64
	Limit        int
}

// A FoundBlock has a bit in its mask for each line that has all of the terms. If there is none, it has no body.
type FoundBlock struct {
	BlockPlace
	Mask int64
	Body []byte
}

const ofBlock = ` FROM deedlog_account_blocks b WHERE tenant = ?1 AND block = `

// Blocks returns a page of blocks, in order.
func (s *Store) Blocks(ctx context.Context, tenant string, q BlockQuery) ([]FoundBlock, error) {
	// Subqueries, unlike joins, leave a planner with no statistics only one way.
	// The limit is one too, since PostgreSQL would sort all of a term's rows if it took them for fewer than that.
	mask := `t.mask`
	q.Terms = s.blinder().all(q.Terms)
	args := []any{tenant, q.Terms[0], q.After.StartAt, q.After.Seq, q.After.ID, q.Since, q.Until, q.Limit}
	for _, term := range q.Terms[1:] {
		args = append(args, term)
		mask += fmt.Sprintf(` & coalesce((SELECT mask FROM deedlog_account_terms `+
			`WHERE tenant = ?1 AND term = ?%d AND start_at = t.start_at AND seq = t.seq AND block = t.block), 0)`, len(args))
	}
	scan := func(r row) (b FoundBlock, err error) {
		var key []byte
		err = r.Scan(&b.StartAt, &b.Seq, &b.ID, &b.Mask, &b.Body, &key)
		b.Body = lockerKey(key).open(b.Body)
		return b, err
	}
	return collect(ctx, s, scan, `SELECT start_at, seq, block, mask,
			CASE WHEN mask <> 0 THEN (SELECT body`+ofBlock+`page.block) END,
			CASE WHEN mask <> 0 THEN (SELECT `+keyIn(accountLockers, "b")+ofBlock+`page.block) END
		FROM (SELECT t.start_at, t.seq, t.block, `+mask+` AS mask FROM deedlog_account_terms t
			WHERE t.tenant = ?1 AND t.term = ?2 AND (t.start_at, t.seq, t.block) > (?3, ?4, ?5) AND t.end_at >= ?6 AND t.start_at <= ?7
			ORDER BY t.start_at, t.seq, t.block LIMIT (SELECT CAST(?8 AS BIGINT))) AS page
		ORDER BY start_at, seq, block`, args...)
}

// FirstAtEachStart returns, for each start that blocks have under a term, the body of the first from a seq on.
// It skips from one start to the next, and reads none of the blocks between.
func (s *Store) FirstAtEachStart(ctx context.Context, tenant string, term int64, fromSeq uint64) ([][]byte, error) {
	const ofTerm = ` FROM deedlog_account_terms WHERE tenant = ?1 AND term = ?2`
	bodies, err := collect(ctx, s, scanBody, `WITH RECURSIVE starts (start) AS (
			SELECT (SELECT start_at`+ofTerm+` ORDER BY start_at LIMIT 1)
			UNION ALL
			SELECT (SELECT start_at`+ofTerm+` AND start_at > start ORDER BY start_at LIMIT 1) FROM starts WHERE start IS NOT NULL
		)
		SELECT (SELECT body`+ofBlock+`first_block), (SELECT `+keyIn(accountLockers, "b")+ofBlock+`first_block)
		FROM (SELECT (SELECT block`+ofTerm+` AND start_at = start AND seq >= ?3 ORDER BY seq LIMIT 1) AS first_block FROM starts) AS firsts`,
		tenant, s.blinder().one(term), fromSeq)
	return slices.DeleteFunc(bodies, func(body []byte) bool { return body == nil }), err
}
