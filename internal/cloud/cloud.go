// Package cloud reaches key services and buckets through the program deedlog-cloud.
// That program links their makers' SDKs, so that a hook does not pay for them as it
// starts, and a PKCS #11 module can neither hang nor crash the recorder.
//
// It reads one [Request] a line, answers each with one [Reply], and ends with its input.
package cloud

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

	"github.com/deedlog/deedlog/internal/format"
)

const program = "deedlog-cloud"

// Protocol is the program's one argument. It changes with the types below.
const Protocol = "deedlog.cloud.v1"

// The operations.
const (
	OpDescribe = "describe" // URI: gives the Key, and a URI that names only that key
	OpSign     = "sign"     // URI, Key, Message: gives the Signature
	OpLock     = "lock"     // gives the Bucket's Lock
	OpList     = "list"     // gives the Versions under Prefix
	OpGet      = "get"      // fills in the Objects
	OpPut      = "put"      // writes the Objects, and fills in their versions
)

// A Request asks for one operation.
type Request struct {
	Op      string
	URI     string           `json:",omitzero"`
	Key     format.PublicKey `json:",omitzero"`
	Message []byte           `json:",omitzero"`

	Bucket, Prefix string   `json:",omitzero"`
	Objects        []Object `json:",omitzero"`
}

// A Reply has an Error, or what was asked for.
type Reply struct {
	Error     string           `json:",omitzero"`
	URI       string           `json:",omitzero"`
	Key       format.PublicKey `json:",omitzero"`
	Signature []byte           `json:",omitzero"`

	Lock     Lock      `json:",omitzero"`
	Versions []Version `json:",omitzero"`
	Objects  []Object  `json:",omitzero"`
}

// A helper is one run of the program. It serves one call at a time.
type helper struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *jsontext.Decoder
	stderr bytes.Buffer
}

func find() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", errors.New("the program " + program + " is neither beside this one nor on the PATH; " +
			"`go install ./cmd/...` in a checkout installs it")
	}
	return path, nil
}

// start starts a helper, which is killed when ctx ends.
func start(ctx context.Context) (*helper, error) {
	path, err := find()
	if err != nil {
		return nil, err
	}
	h := &helper{cmd: exec.CommandContext(ctx, path, Protocol)}
	h.cmd.Stderr = &h.stderr
	h.cmd.WaitDelay = time.Second
	h.in, err = h.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := h.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	h.out = jsontext.NewDecoder(out)
	return h, h.cmd.Start()
}

func (h *helper) call(ctx context.Context, request Request) (reply Reply, err error) {
	line, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	_, err = h.in.Write(append(line, '\n'))
	if err == nil {
		err = json.UnmarshalDecode(h.out, &reply)
	}
	switch {
	case err == nil && reply.Error != "":
		return reply, errors.New(reply.Error)
	case err == nil:
		return reply, nil
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded): // which would read as the ledger's own slowness
		return reply, errors.New("it gave no answer in time")
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	}
	h.stop()
	return reply, fmt.Errorf("%s gave no answer (%v): %.300s", program, h.cmd.ProcessState, strings.TrimSpace(h.stderr.String()))
}

func (h *helper) stop() {
	if h.cmd.ProcessState == nil {
		h.in.Close()
		kill := time.AfterFunc(time.Second, func() { _ = h.cmd.Process.Kill() })
		defer kill.Stop()
		_ = h.cmd.Wait() // each answer has told its own outcome
	}
}
