package opencode

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

// ErrOtherDatabase is returned for a database that is not OpenCode's.
var ErrOtherDatabase = errors.New("an SQLite database without OpenCode's tables session, message and part")

// ReadDatabase passes the steps in OpenCode's database to emit. It changes no file, and reads only the
// tables session, message, part and event. Others hold credentials.
func ReadDatabase(ctx context.Context, path string, emit func(source.Step) error) (source.Report, error) {
	conn, err := connect(ctx, path)
	if err != nil {
		return source.Report{}, unreadable(path, err)
	}
	defer conn.close()
	db := &database{ctx: ctx, conn: conn, path: path}
	for _, table := range []string{"session", "message", "part"} {
		has, err := conn.hasTable(ctx, table)
		if err != nil {
			return source.Report{}, unreadable(path, err)
		}
		if !has {
			return source.Report{}, ErrOtherDatabase
		}
	}
	db.hasEvents, err = conn.hasTable(ctx, "event")
	if err != nil {
		return source.Report{}, unreadable(path, err)
	}
	return read(db, emit)
}

func unreadable(path string, err error) error {
	return fmt.Errorf("%s cannot be read as OpenCode's database: %w", path, err)
}

type database struct {
	ctx       context.Context
	conn      *connection
	path      string
	hasEvents bool
}

func (db *database) sessions() (sessions []session, err error) {
	const query = `SELECT id, parent_id, directory, version, CAST(time_created AS REAL) FROM session WHERE id <> ''`
	var id, parent, directory, version sql.NullString
	var created sql.NullFloat64
	err = db.conn.each(db.ctx, query, nil, []any{&id, &parent, &directory, &version, &created}, func() {
		s := session{ID: text(id.String), Parent: text(parent.String), Directory: text(directory.String), Version: text(version.String)}
		s.Time.Of.Created.At = timeAt(created.Float64)
		sessions = append(sessions, s)
	})
	if err != nil {
		return nil, unreadable(db.path, err)
	}
	return sessions, nil
}

func (db *database) messages(session text) iter.Seq2[*message, error] {
	return func(yield func(*message, error) bool) {
		if err := db.eachMessage(session, func(m *message) bool { return yield(m, nil) }); err != nil {
			yield(nil, unreadable(db.path, err))
		}
	}
}

// eachMessage reads a session as it is at one moment.
func (db *database) eachMessage(session text, yield func(*message) bool) error {
	if _, err := db.conn.ExecContext(db.ctx, `BEGIN`); err != nil {
		return err
	}
	defer db.conn.ExecContext(db.ctx, `ROLLBACK`) //nolint:errcheck // the next BEGIN would fail
	messages, revertedParts, err := db.reverted(session)
	if err != nil {
		return err
	}
	var id sql.NullString
	var data []byte
	err = db.conn.each(db.ctx, `SELECT id, data FROM message WHERE session_id = ?`, []any{string(session)}, []any{&id, &data}, func() {
		messages = append(messages, parseMessage(text(id.String), data))
	})
	if err != nil {
		return err
	}
	sortMessages(messages)
	for _, m := range messages {
		whole := *m
		whole.parts, err = db.parts(m.ID)
		if err != nil {
			return err
		}
		whole.parts = append(whole.parts, revertedParts[m.ID]...)
		slices.SortFunc(whole.parts, func(a, b *part) int { return cmp.Compare(a.id, b.id) })
		if err := db.conn.checkUnchanged(); err != nil {
			return err
		}
		if !yield(&whole) {
			return nil
		}
	}
	return nil
}

func (db *database) parts(message text) (parts []*part, err error) {
	const query = `SELECT id, CAST(time_created AS REAL), data FROM part WHERE message_id = ?`
	var id sql.NullString
	var created sql.NullFloat64
	var data []byte
	err = db.conn.each(db.ctx, query, []any{string(message)}, []any{&id, &created, &data}, func() {
		p := parsePart(text(id.String), data)
		p.stored = timeAt(created.Float64)
		parts = append(parts, p)
	})
	return parts, err
}

// An event is a change to a session, of which newer versions keep a log.
type event struct {
	RemovedMessage text           `json:"messageID"`
	RemovedPart    text           `json:"partID"`
	Message        jsontext.Value `json:"info"`
	Part           jsontext.Value `json:"part"`
}

// identity is what a message or a part in an event says of itself.
type identity struct {
	ID      text `json:"id"`
	Message text `json:"messageID"`
}

// reverted returns what a revert has deleted from a session, in its last form. Its calls were made all the same.
// The parts are listed by their messages.
func (db *database) reverted(session text) (messages []*message, parts map[text][]*part, err error) {
	removedBy := map[text]text{}
	err = db.eachEvent(session, "message.removed.1", "message.part.removed.1", func(id text, e event) {
		removedBy[cmp.Or(e.RemovedPart, e.RemovedMessage)] = id
	})
	if err != nil || len(removedBy) == 0 {
		return nil, nil, err
	}
	lastMessages := map[text][]byte{}
	lastParts := map[identity][]byte{}
	err = db.eachEvent(session, "message.updated.1", "message.part.updated.1", func(_ text, e event) {
		if m := source.As[identity](e.Message); m.ID != "" && removedBy[m.ID] != "" {
			lastMessages[m.ID] = e.Message
		}
		if p := source.As[identity](e.Part); p.ID != "" && (removedBy[p.ID] != "" || removedBy[p.Message] != "") {
			lastParts[p] = e.Part
		}
	})
	for id, raw := range lastMessages {
		m := parseMessage(id, raw)
		m.revertedBy = removedBy[id]
		messages = append(messages, m)
	}
	parts = map[text][]*part{}
	for p, raw := range lastParts {
		parts[p.Message] = append(parts[p.Message], parsePart(p.ID, raw))
	}
	return messages, parts, err
}

// eachEvent visits a session's events about messages and about parts, in order.
func (db *database) eachEvent(session text, messageType, partType string, visit func(id text, e event)) error {
	if !db.hasEvents {
		return nil
	}
	const query = `SELECT id, data FROM event WHERE aggregate_id = ? AND type IN (?, ?) ORDER BY seq`
	var id sql.NullString
	var data []byte
	return db.conn.each(db.ctx, query, []any{string(session), messageType, partType}, []any{&id, &data}, func() {
		visit(text(id.String), source.As[event](data))
	})
}
