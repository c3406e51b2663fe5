package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) appendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "append",
		Short: "Record events from JSON lines on stdin",
		Long: `Record events from JSON lines on stdin, and print {"seq", "hash"} for each as soon
as it is durable. A line has actor, actor_kind (agent, user or system) and action,
and may have target_kind, target_id, meta and payload_hash.

The first bad line stops the command. Exactly the lines before it are recorded.`,
		Example: `  echo '{"actor":"ci","actor_kind":"system","action":"deploy"}' | deedlog append`,
		Args:    noArgs,
		RunE:    g.withLedger(appendEvents),
	}
}

// One commit takes whatever has arrived during the one before, up to this much.
const appendBatch, appendBytes = 1024, 16 << 20

func appendEvents(c *call) error {
	// An empty append finds a ledger that refuses writes, before any input is taken.
	if _, err := c.to.Append(c.ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	events := make(chan record.Event, appendBatch)
	var readErr error
	go func() {
		defer close(events)
		readErr = readEvents(ctx, c.cmd.InOrStdin(), c.tokenID, events)
	}()
	for {
		var batch []record.Event
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, more := <-events:
			if !more {
				return readErr
			}
			batch = append(batch, first)
		}
		batch = fillBatch(batch, events)
		receipts, err := c.to.Append(ctx, batch...)
		if err != nil {
			return err
		}
		var out []byte
		for _, r := range receipts {
			out = fmt.Appendf(out, `{"seq":%d,"hash":"%x"}`+"\n", r.Seq, r.Hash[:])
		}
		if _, err := c.cmd.OutOrStdout().Write(out); err != nil {
			last := receipts[len(receipts)-1].Seq
			return fmt.Errorf("events up to seq %d are recorded, but their receipts could not be printed: %w", last, err)
		}
	}
}

// fillBatch adds the events that have arrived already, up to the limits of one commit.
func fillBatch(batch []record.Event, events <-chan record.Event) []record.Event {
	size := 0
	for len(events) > 0 && len(batch) < appendBatch && size < appendBytes {
		next := <-events
		meta, _ := next.Meta.(format.CheckedMeta)
		size += meta.Len()
		batch = append(batch, next)
	}
	return batch
}

func readEvents(ctx context.Context, in io.Reader, token string, events chan<- record.Event) error {
	for line, err := range usertext.Lines(in, format.MaxLine) {
		if err != nil {
			return err
		}
		event, err := parseEvent(line, token)
		if err != nil {
			return fmt.Errorf("line %d: %w\nOnly the lines before it were recorded. "+
				"Fix it, and append from that line on, one JSON object a line", line.Number, err)
		}
		select {
		case events <- event:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// parseEvent makes all of the ledger's checks, so that a bad line is known by
// its number and does not fail the lines that would share its commit.
func parseEvent(line usertext.Line, token string) (record.Event, error) {
	if line.TooLong {
		return record.Event{}, errors.New("it is over the limit of 1 MiB for a line, and meta may have 64 KiB")
	}
	var in api.Event
	if err := format.Decode(line.Text, &in); err != nil {
		return record.Event{}, err
	}
	subject := format.Subject{Actor: in.Actor, ActorKind: in.ActorKind, Action: in.Action, TargetKind: in.TargetKind, TargetID: in.TargetID}
	if token != "" && in.Actor != "" {
		subject.Actor = token + "/" + in.Actor // as the server will record it
	}
	event := in.Native()
	var err error
	event.Meta, err = format.CheckMeta(in.Meta)
	return event, errors.Join(subject.CheckCaller(), err)
}
