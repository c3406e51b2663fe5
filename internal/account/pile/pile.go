// Package pile gives the account of steps that can be read only once and in order, as those of evidence.
// It sorts them by run into a temporary file, so that memory has to hold only one group of sessions at a time.
package pile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
)

// A Pile is steps, sorted by run. The zero value is empty. It must be closed.
type Pile struct {
	// Owners is asked about steps that do not name their owner.
	Owners filter.Owners

	runs     map[uint64]*run
	held     []*run // that have steps in memory
	heldSize int
	file     *os.File
	fileSize int64
}

// maxHeld is how many bytes of steps stay in memory.
const maxHeld = 16 << 20

// hasTemporaryFiles is false in a browser, where all steps stay in memory.
const hasTemporaryFiles = runtime.GOOS != "js"

type run struct {
	id                     uint64
	session, source, actor string
	links                  []account.Link
	steps                  []byte // those that are not in the file yet
	extents                []extent
}

type extent struct{ offset, size int64 }

func (p *Pile) run(id uint64) *run {
	if p.runs == nil {
		p.runs = map[uint64]*run{}
	}
	if p.runs[id] == nil {
		p.runs[id] = &run{id: id}
	}
	return p.runs[id]
}

// Name says which session and source a run is of. That may be known only after its steps.
func (p *Pile) Name(id uint64, session, source string) {
	r := p.run(id)
	r.session, r.source = session, source
}

// Add takes a step, and returns it as it is read. Its session and its source are those given to [Pile.Name].
func (p *Pile) Add(e account.Event) (*account.Step, error) {
	r := p.run(e.Run)
	r.actor = cmp.Or(r.actor, e.Actor)
	r.source = cmp.Or(r.source, filter.WithoutToken(e.Actor))
	e.Session, e.Source = r.session, r.source
	step := account.Parse(e)
	for _, link := range step.Links() {
		const recent = 8 // most links repeat one of the last few
		if !slices.Contains(r.links[max(len(r.links)-recent, 0):], link) {
			r.links = append(r.links, link)
		}
	}

	if r.steps == nil {
		p.held = append(p.held, r)
	}
	before := cap(r.steps)
	r.steps = appendStep(r.steps, e)
	p.heldSize += cap(r.steps) - before
	if p.heldSize > maxHeld && hasTemporaryFiles {
		return step, p.spill()
	}
	return step, nil
}

func (p *Pile) spill() (err error) {
	if p.file == nil {
		p.file, err = os.CreateTemp("", "deedlog-steps-")
		if err != nil {
			return err
		}
		_ = os.Remove(p.file.Name()) // so that no crash leaves it behind; Windows refuses, and Close tries again
	}
	out := bufio.NewWriterSize(p.file, 1<<20)
	for _, r := range p.held {
		size, err := out.Write(r.steps)
		if err != nil {
			return err
		}
		r.extents = append(r.extents, extent{p.fileSize, int64(size)})
		r.steps = nil
		p.fileSize += int64(size)
	}
	p.held, p.heldSize = nil, 0
	return out.Flush()
}

// Close removes the temporary file.
func (p *Pile) Close() {
	if p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name())
		p.file = nil
	}
}

// appendStep leaves out the actor, which is the same for all of a run's steps.
func appendStep(to []byte, e account.Event) []byte {
	order := binary.LittleEndian
	to = order.AppendUint64(to, e.Seq)
	to = order.AppendUint64(to, e.ErasedBy)
	to = order.AppendUint64(to, uint64(e.RecordedAt.Unix()))
	to = order.AppendUint32(to, uint32(e.RecordedAt.Nanosecond()))
	to = order.AppendUint32(to, uint32(len(e.Action)))
	to = order.AppendUint32(to, uint32(len(e.Meta)))
	to = append(to, e.Action...)
	return append(to, e.Meta...)
}

// parseSteps reads what appendStep wrote.
func (r *run) parseSteps(data []byte) (steps []*account.Step) {
	order := binary.LittleEndian
	next := func(n uint32) (field []byte) {
		field, data = data[:n], data[n:]
		return field
	}
	for len(data) > 0 {
		e := account.Event{Run: r.id, Actor: r.actor, Session: r.sessionID(), Source: r.source}
		e.Seq = order.Uint64(next(8))
		e.ErasedBy = order.Uint64(next(8))
		seconds, nanos := order.Uint64(next(8)), order.Uint32(next(4))
		e.RecordedAt = time.Unix(int64(seconds), int64(nanos)).UTC()
		actionSize, metaSize := order.Uint32(next(4)), order.Uint32(next(4))
		e.Action = string(next(actionSize))
		if metaSize > 0 {
			e.Meta = next(metaSize)
		}
		steps = append(steps, account.Parse(e))
	}
	return steps
}

// SessionOfRun names the session of a run that began before the evidence and is not sealed in it.
func SessionOfRun(id uint64) string { return fmt.Sprint("(run ", id, ")") }

func (r *run) sessionID() string {
	if r.session == "" {
		return SessionOfRun(r.id)
	}
	return r.session
}
