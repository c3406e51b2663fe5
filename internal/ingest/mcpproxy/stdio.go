package mcpproxy

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/mcp"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

var errLongLine = errors.New("the line is over the limit of 256 MiB")

// A peer takes whole lines from both pumps.
type peer struct {
	sync.Mutex
	io.Writer
	// gone is closed to stop waiting for a peer that does not read. Lines are then dropped.
	gone chan struct{}
}

func (p *peer) send(line []byte) error {
	written := make(chan error, 1)
	select {
	case <-p.gone:
		return nil
	default:
	}
	go func() {
		p.Lock()
		defer p.Unlock()
		_, err := p.Write(line)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-p.gone:
		return nil
	}
}

func (p *peer) answer(message []byte) {
	if message != nil {
		_ = p.send(append(message, '\n')) // a peer that has left needs no answer
	}
}

// A pump carries one direction.
type pump struct {
	Config
	session  *mcp.Session
	from     mcp.Side
	to, back *peer
	// busy is held from when a line has been read until it is recorded.
	busy sync.Mutex
}

// run forwards lines until in ends or the receiver has left.
func (p *pump) run(in io.Reader) {
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := usertext.ReadLine(lines, source.MaxLine)
		if errors.Is(err, bufio.ErrBufferFull) {
			err = p.oversized(lines)
		} else if len(line) > 0 {
			err = errors.Join(err, p.forward(line))
		}
		if err != nil {
			return
		}
	}
}

func (p *pump) forward(line []byte) error {
	p.busy.Lock()
	pass, refusal := p.admit(p.session, mcp.Route{From: p.from}, line)
	p.busy.Unlock()
	switch {
	case pass:
		return p.to.send(line)
	case p.from == mcp.Server:
		// A server that is busy writing may not read, so this pump must not wait for it.
		go p.back.answer(refusal)
	default:
		p.back.answer(refusal)
	}
	return nil
}

// oversized drops a line of either side. It may be a request, and cannot be recorded whole.
func (p *pump) oversized(rest *bufio.Reader) error {
	p.warn("a message of the "+string(p.from)+" was held back", errors.Join(errLongLine, p.session.Oversized(p.from)))
	client := p.back
	if p.from == mcp.Server {
		client = p.to
	}
	client.answer(mcp.Failure(errLongLine))
	return usertext.SkipLine(rest)
}

// RefuseAll stands in for a server that was not started, and answers each request
// with the cause, which the client can show.
func RefuseAll(in io.Reader, out io.Writer, cause error) {
	client := &peer{Writer: out}
	for line, err := range usertext.Lines(in, source.MaxLine) {
		if err == nil {
			client.answer(mcp.Refusal(line.Text, unrecorded(cause)))
		}
	}
}
