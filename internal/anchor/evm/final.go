package evm

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A Final is a contract of which only the anchors in final blocks are seen.
//
// A full node keeps the state of its last 128 blocks or so, and on a fast chain the final
// block is older than that. But it keeps all logs and transactions. So where the node
// refuses that state, the logs up to the final block say which anchor is the newest there.
// The contract only appends, so that anchor and all before it read the same in the
// newest state.
//
// The block number and the time that the contract stores never decide what is final.
// They need not be those of the block's header: on Arbitrum the number is Ethereum's.
type Final struct {
	*Contract // in the newest state
}

// OpenFinal is [Node.Open] for a contract in a final block.
func (n *Node) OpenFinal(ctx context.Context, address format.Address) (*Final, error) {
	c, err := n.Open(ctx, address, Finalized)
	if isRefusal(err) {
		c, err = n.Open(ctx, address, Latest)
	}
	if err != nil {
		return nil, err
	}
	return &Final{c.at(Latest)}, nil
}

func (c *Contract) at(block Block) *Contract { return &Contract{c.Contract, c.node, block} }

// isRefusal goes by no text, since each kind of node has its own for a state that is gone.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*refusal](err)
	return refused
}

// Anchored returns the anchor of this size if it is final, or nil.
func (f *Final) Anchored(ctx context.Context, origin string, size uint64) (*Anchor, error) {
	a, err := f.at(Finalized).Anchored(ctx, origin, size)
	if !isRefusal(err) {
		return a, err
	}
	newest, err := f.newestLogged(ctx, origin)
	if err != nil || newest == nil || newest.Size < size {
		return nil, err
	}
	return f.Contract.Anchored(ctx, origin, size)
}

// Newest returns the newest anchor that is final, or nil.
func (f *Final) Newest(ctx context.Context, origin string) (*Anchor, error) {
	a, err := f.at(Finalized).Newest(ctx, origin)
	if !isRefusal(err) {
		return a, err
	}
	logged, err := f.newestLogged(ctx, origin)
	if err != nil || logged == nil {
		return nil, err
	}
	a, err = f.Contract.Newest(ctx, origin)
	if err == nil && a != nil && a.Size > logged.Size {
		a, err = f.earlierAnchor(ctx, logged)
	}
	if err == nil && (a == nil || a.Checkpoint != logged.Checkpoint) {
		return nil, errors.New("the node's logs do not agree with its state")
	}
	return a, err
}

// A loggedAnchor is an event Anchored.
type loggedAnchor struct {
	format.Checkpoint
	logEntry
}

type logEntry struct {
	Data        data     `json:"data"`
	BlockHash   data     `json:"blockHash"`
	BlockNumber quantity `json:"blockNumber"`
	Transaction string   `json:"transactionIndex"`
	Removed     bool     `json:"removed"`
}

// The search for a log starts with this many blocks a request, and makes this many at most.
const firstWindow, maxSearches = 1000, 2000

// newestLogged searches the logs backwards from the final block. It returns nil if there is none.
func (f *Final) newestLogged(ctx context.Context, origin string) (*loggedAnchor, error) {
	var final struct {
		Number *quantity `json:"number"`
	}
	if err := f.node.ask(ctx, &final, "eth_getBlockByNumber", Finalized, false); err != nil {
		return nil, err
	}
	if final.Number == nil || !final.Number.IsInt64() {
		return nil, errors.New("the node names no final block")
	}
	to, window, mayGrow := final.Number.Int64(), int64(firstWindow), true
	for range maxSearches {
		from := max(to-window+1, 0)
		found, err := f.loggedBetween(ctx, origin, from, to)
		switch {
		case err != nil && window > 1: // nodes limit the range, or the size of an answer
			window, mayGrow = window/2, false
			continue
		case err != nil:
			return nil, fmt.Errorf("the node has neither the state of the final block nor its logs: %w", err)
		case found != nil || from == 0:
			return found, nil
		}
		to = from - 1
		if mayGrow {
			window = min(2*window, to+1)
		}
	}
	return nil, fmt.Errorf("the node no longer has the state of the final block, and its logs back to block %d "+
		"show no anchor; ask an archive node", to+1)
}

// loggedBetween returns the largest anchor in a range of blocks, or nil.
func (f *Final) loggedBetween(ctx context.Context, origin string, from, to int64) (*loggedAnchor, error) {
	topic := merkle.Keccak256([]byte("Anchored(string,uint64,bytes32)"))
	var entries []logEntry
	err := f.node.ask(ctx, &entries, "eth_getLogs", map[string]any{
		"address":   f.Address,
		"topics":    []data{topic[:]},
		"fromBlock": fmt.Sprintf("%#x", from),
		"toBlock":   fmt.Sprintf("%#x", to),
	})
	if err != nil {
		return nil, err
	}
	var newest *loggedAnchor
	for _, entry := range entries {
		inRange := entry.BlockNumber.IsInt64() && entry.BlockNumber.Int64() <= to
		if !inRange || entry.Removed || len(entry.Data) < 3*word {
			continue
		}
		fields := result(entry.Data)
		c := format.Checkpoint{Origin: origin, Size: fields.uint64(1), Root: fields.hash(2)}
		_, ofOrigin := encodeTuple(tuple{origin, c.Size, c.Root})
		if bytes.Equal(entry.Data, ofOrigin) && (newest == nil || c.Size > newest.Size) {
			newest = &loggedAnchor{c, entry}
		}
	}
	return newest, nil
}

// earlierAnchor returns an anchor that the contract has gone on from. Its signature is then
// only in the transaction that made it.
func (f *Final) earlierAnchor(ctx context.Context, logged *loggedAnchor) (*Anchor, error) {
	a, err := f.Contract.Anchored(ctx, logged.Origin, logged.Size)
	if a == nil {
		return nil, err
	}
	var tx struct {
		To    data `json:"to"`
		Input data `json:"input"`
	}
	err = f.node.ask(ctx, &tx, "eth_getTransactionByBlockHashAndIndex", logged.BlockHash, logged.Transaction)
	if err != nil {
		return nil, err
	}
	line, ok := signatureIn(tx.Input)
	if !ok || !bytes.Equal(tx.To, f.Address[:]) {
		return nil, errors.New("the newest anchor is not final yet, and the one before was made through " +
			"another contract; try again later")
	}
	a.Note = a.WithLine(line)
	return a, nil
}

// signatureIn returns the last argument of a call of the function anchor.
func signatureIn(input []byte) (line []byte, ok bool) {
	const selector, arguments = 4, 5
	if len(input) < selector+arguments*word {
		return nil, false
	}
	args := result(input[selector:])
	offset := args.uint64(arguments - 1)
	if offset > uint64(len(args)-word) {
		return nil, false
	}
	length, rest := args[offset:].uint64(0), args[offset+word:]
	if length > uint64(len(rest)) {
		return nil, false
	}
	return rest[:length], true
}
