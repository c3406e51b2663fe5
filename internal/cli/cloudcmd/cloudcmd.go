// Package cloudcmd is the deedlog-cloud command: the far end of package cloud.
package cloudcmd

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/cloud/kms"
	"github.com/deedlog/deedlog/internal/cloud/s3"
)

// Main answers requests until stdin ends, and returns the exit code.
func Main() int {
	if !slices.Equal(os.Args[1:], []string{cloud.Protocol}) {
		fmt.Fprintln(os.Stderr, "deedlog-cloud reaches key services and S3 for the deedlog of its own release, "+
			"which runs it. Install the two together.")
		return 2
	}
	out, err := takeStdout()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	signal.Ignore(syscall.SIGINT) // a terminal sends it to deedlog too, which decides
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	requests := make(chan cloud.Request)
	go func() {
		defer close(requests)
		defer cancel() // so that no call outlives a deedlog that was killed
		dec := jsontext.NewDecoder(os.Stdin)
		for {
			var request cloud.Request
			if json.UnmarshalDecode(dec, &request) != nil {
				return
			}
			requests <- request
		}
	}()
	var buckets s3.Client
	for request := range requests {
		reply, err := answer(ctx, &buckets, request)
		if err != nil {
			reply = cloud.Reply{Error: fmt.Sprintf("%.1000s", err)}
		}
		line, err := json.Marshal(reply, jsontext.AllowInvalidUTF8(true))
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return 0
}

func answer(ctx context.Context, buckets *s3.Client, r cloud.Request) (reply cloud.Reply, err error) {
	switch r.Op {
	case cloud.OpDescribe:
		reply.Key, reply.URI, err = kms.Describe(ctx, r.URI)
	case cloud.OpSign:
		reply.Signature, err = kms.Sign(ctx, r.URI, r.Key.Algorithm(), r.Message)
	default:
		return buckets.Do(ctx, r)
	}
	return reply, err
}
