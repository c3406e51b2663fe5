package index

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A block has a few lines of JSON in order of time, all of one kind, one session and one hour. So a search from
// some time on need look back only to the start of that hour.
//
// A search from the latest backwards is the same search in a mirror. For that a block is listed under
// mirrored terms, at the mirrored place of its last line.

const (
	linesPerBlock = 60 // each has a bit in a mask
	hourMicros    = int64(time.Hour / time.Microsecond)
)

func hourOf(micros int64) int64 {
	if micros < math.MinInt64+hourMicros {
		return math.MinInt64
	}
	return micros - (micros%hourMicros+hourMicros)%hourMicros
}

// A direction is that of a search.
type direction bool

const (
	forward  direction = false
	backward direction = true
)

// mirror turns a time or a term around for a search backwards. It takes an hour to an hour.
func (d direction) mirror(n int64) int64 {
	if d == backward {
		return ^n
	}
	return n
}

// place returns a position that grows in this direction.
func (d direction) place(p account.Position) account.Position {
	if d == backward {
		return account.Position{Micros: ^p.Micros, Seq: math.MaxInt64 - min(p.Seq, math.MaxInt64)}
	}
	return p
}

// A line is one item of a block.
type line struct {
	at    account.Position
	text  []byte
	terms []int64
}

// blocksOf puts a session's lines, which are in order, into blocks that can be searched in these directions.
// With more than linesPerBlock lines in a block, a mask says only whether some of them have its term.
func blocksOf(session string, lines []line, most int, directions ...direction) (blocks []store.Block) {
	for len(lines) > 0 {
		n := 1
		for n < min(len(lines), most) && hourOf(lines[n].at.Micros) == hourOf(lines[0].at.Micros) {
			n++
		}
		blocks = append(blocks, newBlock(session, lines[:n], directions))
		lines = lines[n:]
	}
	return blocks
}

func newBlock(session string, lines []line, directions []direction) store.Block {
	texts := make([][]byte, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	text := bytes.Join(texts, []byte("\n"))
	block := store.Block{Session: session, Body: s2.Encode(nil, text)}
	block.ID = hashOf(binary.BigEndian.AppendUint64(text, lines[0].at.Seq))
	for _, d := range directions {
		block.Listings = append(block.Listings, listingOf(lines, d))
	}
	return block
}

func listingOf(lines []line, d direction) store.Listing {
	first := d.place(lines[0].at)
	last := d.place(lines[len(lines)-1].at)
	if d == backward {
		first, last = last, first
	}
	masks := map[int64]int64{}
	for i, l := range lines {
		for _, term := range l.terms {
			masks[d.mirror(term)] |= 1 << (i % linesPerBlock)
		}
	}
	return store.Listing{StartAt: first.Micros, Seq: first.Seq, EndAt: last.Micros, Masks: masks}
}

func linesIn(body []byte) ([][]byte, error) {
	text, err := s2.Decode(nil, body)
	if err != nil {
		return nil, errDamaged
	}
	return bytes.Split(text, []byte("\n")), nil
}
