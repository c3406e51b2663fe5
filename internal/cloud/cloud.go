// Package cloud reaches key services and buckets through the program deedlog-cloud.
// That program links their makers' SDKs, so that a hook does not pay for them as it
// starts, and a PKCS #11 module can neither hang nor crash the recorder.
//
// It reads one [Request] a line, answers each with one [Reply], and ends with its input.
package cloud

import (
	"context"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/sidecar"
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

// A helper is one run of the program.
type helper struct{ *sidecar.Process }

// start starts a helper, which is killed when ctx ends.
func start(ctx context.Context) (*helper, error) {
	process, err := sidecar.Start(ctx, program, Protocol)
	return &helper{process}, err
}

func (h *helper) call(ctx context.Context, request Request) (reply Reply, err error) {
	err = h.Call(ctx, request, &reply)
	if err == nil && reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, err
}
