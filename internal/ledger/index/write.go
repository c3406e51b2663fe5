package index

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// rowsPerCommit keeps SQLite's one write lock from being held so long that a hook would notice.
const rowsPerCommit = 1000

// letAppendsIn comes between two commits. A process that waits for the lock needs a moment to wake up and take it.
func letAppendsIn() { time.Sleep(time.Millisecond) }

// A writer turns what the tables say into what they should say, in short transactions.
//
// A crash between two of them leaves some of a group's new blocks. The group's rows come last and together
// with its cells, so the group still counts as stale, and the next builder finishes the job.
type writer struct {
	builder
	blocks map[string][]store.StoredBlock // by session
	rows   map[string]store.SessionRow
	// stale has the sessions that are listed as such, and says of each whether an erasure has reached it.
	stale map[string]bool

	pending []func(store.AccountTx) error
	size    int
	cells   map[cellPlace]*account.Cell // what the pending rows add to each
}

type cellPlace struct {
	shelf shelf
	key   account.CellKey
}

func (b builder) newWriter(ctx context.Context, sessions []string) (*writer, error) {
	w := &writer{builder: b, blocks: map[string][]store.StoredBlock{}, rows: map[string]store.SessionRow{}}
	blocks, err := b.store.BlocksOf(ctx, b.name, sessions)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		w.blocks[block.Session] = append(w.blocks[block.Session], block)
	}
	if b.state.HasStale {
		w.stale, err = b.store.StaleAmong(ctx, b.name, sessions)
		if err != nil {
			return nil, err
		}
	}
	rows, err := b.store.SessionRows(ctx, b.name, sessions)
	for _, row := range rows {
		w.rows[row.Session] = row
	}
	return w, err
}

func (w *writer) queue(rows int, change func(store.AccountTx) error) {
	w.pending = append(w.pending, change)
	w.size += rows
}

// replace writes the entries of one group.
func (w *writer) replace(ctx context.Context, entries []entry) error {
	// A member's blocks may have details of the others. Until its row names its kin, an erasure finds it as stale.
	isGroup := len(entries) > 1
	if isGroup {
		for _, e := range entries {
			w.queue(1, func(tx store.AccountTx) error { return tx.MarkStale(e.id) })
		}
	}
	for _, e := range entries {
		if err := w.replaceBlocks(ctx, e); err != nil {
			return err
		}
		if err := w.addLinks(ctx, e); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if err := w.replaceRow(e); err != nil {
			return err
		}
		if _, isStale := w.stale[e.id]; isStale || isGroup {
			w.queue(1, func(tx store.AccountTx) error { return tx.MarkFresh(e.id) })
		}
	}
	return w.flushIfFull(ctx)
}

// addLinks leaves out those that were stored before the session's row. After an erasure it replaces them all.
func (w *writer) addLinks(ctx context.Context, e entry) error {
	old, isStored := w.rows[e.id]
	if isErased := w.stale[e.id]; isErased {
		w.queue(len(e.linkedAt), func(tx store.AccountTx) error { return tx.DeleteLinks(e.id) })
		old, isStored = store.SessionRow{}, false
	}
	add := func(link int64) error {
		w.queue(1, func(tx store.AccountTx) error { return tx.AddLink(e.id, link) })
		return w.flushIfFull(ctx)
	}
	for link, seq := range e.linkedAt {
		if seq <= old.UpTo {
			continue
		}
		if err := add(link); err != nil {
			return err
		}
	}
	if isStored || e.row == nil {
		return nil
	}
	return add(account.SessionLink(e.id).Has)
}

// replaceBlocks leaves the blocks that have not changed, which in a long session are nearly all.
func (w *writer) replaceBlocks(ctx context.Context, e entry) error {
	stale := map[int64]store.StoredBlock{}
	for _, block := range w.blocks[e.id] {
		stale[block.ID] = block
	}
	for _, block := range e.blocks {
		if _, isStored := stale[block.ID]; isStored {
			delete(stale, block.ID)
			continue
		}
		rows := 1
		for _, listing := range block.Listings {
			rows += len(listing.Masks)
		}
		w.queue(rows, func(tx store.AccountTx) error { return tx.AddBlock(block) })
		if err := w.flushIfFull(ctx); err != nil {
			return err
		}
	}
	for _, block := range stale {
		w.queue(block.Rows(), func(tx store.AccountTx) error { return tx.DeleteBlock(block) })
		if err := w.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) replaceRow(e entry) error {
	old, isStored := w.rows[e.id]
	var oldCells []account.Cell
	if isStored {
		if err := decode(old.Cells, &oldCells); err != nil {
			return err
		}
	}
	w.changeCells(oldCells, (*account.Cell).Subtract)
	w.changeCells(e.cells, (*account.Cell).Add)
	w.noteErased(e, oldCells)
	switch {
	case e.row != nil:
		w.queue(1, func(tx store.AccountTx) error { return tx.PutSession(*e.row) })
	case isStored:
		w.queue(1, func(tx store.AccountTx) error { return tx.DeleteSession(e.id) })
	}
	return nil
}

// noteErased tells the next scrub where the session's old rows were. A day that the session leaves
// is noted even without an erasure, since a later one would not know of it.
func (w *writer) noteErased(e entry, oldCells []account.Cell) {
	isErased := w.stale[e.id]
	if isErased {
		w.queue(1, func(tx store.AccountTx) error { return tx.SpendSession(e.id) })
	}
	days := map[string]bool{}
	for _, c := range oldCells {
		days[c.Day] = true
	}
	if !isErased {
		for _, c := range e.cells {
			delete(days, c.Day)
		}
	}
	for day := range days {
		w.queue(1, func(tx store.AccountTx) error { return tx.SpendDay(day) })
	}
}

// changeCells applies a session's cells to the pending ones, on every shelf.
func (w *writer) changeCells(cells []account.Cell, apply func(*account.Cell, account.Cell)) {
	if w.cells == nil {
		w.cells = map[cellPlace]*account.Cell{}
	}
	for _, shelf := range shelves {
		for _, c := range account.Coarser(cells, shelf.keep) {
			place := cellPlace{shelf, c.CellKey}
			if w.cells[place] == nil {
				w.cells[place] = &account.Cell{CellKey: c.CellKey}
			}
			apply(w.cells[place], c)
		}
	}
}

func (w *writer) flushIfFull(ctx context.Context) error {
	if w.size+len(w.cells) < rowsPerCommit {
		return nil
	}
	defer letAppendsIn()
	return w.flush(ctx)
}

func (w *writer) flush(ctx context.Context) error {
	pending, cells := w.pending, w.cells
	w.pending, w.cells, w.size = nil, nil, 0
	if len(pending) == 0 {
		return nil
	}
	return w.change(ctx, func(tx store.AccountTx) error {
		for _, change := range pending {
			if err := change(tx); err != nil {
				return err
			}
		}
		for place, more := range cells {
			if err := w.addToCell(tx, place.shelf, more); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) addToCell(tx store.AccountTx, on shelf, more *account.Cell) error {
	if more.IsEmpty() {
		return nil
	}
	section := on.section(w.store, more.Who.Person)
	return tx.ChangeCell(section, more.Day, hashOf(encode(more.CellKey)), func(body []byte) ([]byte, error) {
		cell := account.Cell{CellKey: more.CellKey}
		if body != nil {
			_, _, tallies := splitCell(body)
			if err := decode(tallies, &cell.Tallies); err != nil {
				return nil, err
			}
		}
		cell.Add(*more)
		if cell.IsEmpty() {
			return nil, nil
		}
		return encodeCell(cell), nil
	})
}
