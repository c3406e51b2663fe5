package cli

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/wait"
	"github.com/deedlog/deedlog/record"
)

// followInterval is the least time between two looks for new events.
const followInterval = 500 * time.Millisecond

// addFollowFlag comes after the flag for evidence, which never grows.
func addFollowFlag(cmd *cobra.Command, follow *bool, what string) {
	cmd.Flags().BoolVarP(follow, "follow", "f", false, "after the list, keep printing "+what+", until interrupted")
	cmd.MarkFlagsMutuallyExclusive("follow", "evidence")
}

// errFollowed ends a listing that has printed all that was asked for.
var errFollowed = errors.New("there is no more to follow")

// follow prints what is new until the command is interrupted, and waits for a server that is away.
// printAfter prints what some of the events after a seq bring, and returns the last event that it is done with, also if it fails.
func (c *call) follow(seq uint64, printAfter func(seq, size uint64) (uint64, error)) error {
	wasAway := false
	for {
		began := time.Now()
		size, err := c.to.Size(c.ctx)
		if err == nil && size > seq {
			seq, err = printAfter(seq, size)
		}
		isAway := errors.Is(err, client.ErrUnavailable) && c.ctx.Err() == nil
		switch {
		case isAway && !wasAway:
			c.say("Warning: %v. Nothing is missed: the list goes on when the server is back.", err)
		case !isAway && err != nil:
			return c.endOfFollowing(err)
		}
		wasAway = isAway
		if err == nil && seq < size {
			continue
		}
		// A busy ledger is left alone for as long as it took to read.
		rest := max(followInterval, time.Since(began))
		if isAway {
			rest = followInterval // since the client has waited already
		}
		if !wait.For(c.ctx, rest) {
			return nil
		}
	}
}

// endOfFollowing takes an interrupt as the usual way to end.
func (c *call) endOfFollowing(err error) error {
	isInterrupted := errors.Is(c.ctx.Err(), context.Canceled)
	if isInterrupted || errors.Is(err, errFollowed) {
		return nil
	}
	return err
}

func (c *call) followEvents(events listing[record.Entry], filter record.EventFilter) error {
	if err := c.expandSession(&filter.Session); err != nil {
		return err
	}
	out := &liveTable[record.Entry]{listing: events, call: c}
	last := filter.ToSeq
	return c.follow(max(filter.FromSeq, 1)-1, func(seq, size uint64) (uint64, error) {
		filter.FromSeq, filter.ToSeq = seq+1, size
		isLast := last != 0 && last <= size
		if isLast {
			filter.ToSeq = last
		}
		out.printed = func(e record.Entry) { seq = e.Seq }
		if err := out.print(c.to.Events(c.ctx, filter)); err != nil {
			return seq, err
		}
		if isLast {
			return last, errFollowed
		}
		return size, nil
	})
}

// A callFollower is the account of a ledger or of a server.
type callFollower interface {
	ChangedCalls(ctx context.Context, f record.CallFilter, after uint64) (calls []record.Call, upTo uint64, err error)
}

// followCalls gives show the selected calls, and from then on those that are new or have changed.
func (c *call) followCalls(filter record.CallFilter, show func(iter.Seq2[record.Call, error]) error) error {
	// The size comes first, so that nothing falls between the list and what follows it.
	listed, err := c.to.Size(c.ctx)
	if errors.Is(err, record.ErrNotFound) {
		return errors.New("the server is too old for --follow")
	}
	if err == nil {
		err = show(c.deeds.Calls(c.ctx, filter))
	}
	if err != nil {
		return c.endOfFollowing(err)
	}
	var follower callFollower = c.client
	if c.client == nil {
		follower = index.Of(c.local)
	}
	return c.follow(listed, func(seq, _ uint64) (uint64, error) {
		calls, upTo, err := follower.ChangedCalls(c.ctx, filter, seq)
		if err == nil && len(calls) > 0 {
			err = show(lists.Each(calls, nil))
		}
		if err != nil {
			return seq, err
		}
		return upTo, nil
	})
}

// firstSeqOf names a call, whatever steps it gains.
func firstSeqOf(c record.Call) uint64 { return slices.Min(c.Seqs) }
