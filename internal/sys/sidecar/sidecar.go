// Package sidecar runs one of deedlog's further programs. Those link large libraries, for which a hook
// would otherwise pay each time that it starts.
//
// Such a program reads one request a line as JSON, answers each with one reply, and ends with its input.
package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Process is one run of a program. It serves one call at a time.
type Process struct {
	program string
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *jsontext.Decoder
	stderr  bytes.Buffer
}

func find(program string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", errors.New("the program " + program + " is neither beside this one nor on the PATH; " +
			"copy it from the archive that this one came in, or run `go install ./cmd/...` in a checkout")
	}
	return path, nil
}

// Start starts a program with the name of its protocol as its argument. It is killed when ctx ends.
func Start(ctx context.Context, program, protocol string) (*Process, error) {
	path, err := find(program)
	if err != nil {
		return nil, err
	}
	p := &Process{program: program, cmd: exec.CommandContext(ctx, path, protocol)}
	p.cmd.Stderr = &p.stderr
	p.cmd.WaitDelay = time.Second
	p.in, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = jsontext.NewDecoder(out)
	return p, p.cmd.Start()
}

// Call sends a request, and decodes the answer into reply.
func (p *Process) Call(ctx context.Context, request, reply any) error {
	line, err := json.Marshal(request)
	if err != nil {
		return err
	}
	_, err = p.in.Write(append(line, '\n'))
	if err == nil {
		err = json.UnmarshalDecode(p.out, reply)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded): // which would read as the ledger's own slowness
		return errors.New("it gave no answer in time")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	p.Stop()
	return fmt.Errorf("%s gave no answer (%v): %.300s", p.program, p.cmd.ProcessState, strings.TrimSpace(p.stderr.String()))
}

// Stop ends the process.
func (p *Process) Stop() {
	if p.cmd.ProcessState == nil {
		p.in.Close()
		kill := time.AfterFunc(time.Second, func() { _ = p.cmd.Process.Kill() })
		defer kill.Stop()
		_ = p.cmd.Wait() // each answer has told its own outcome
	}
}
