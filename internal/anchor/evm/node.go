// Package evm deploys, writes to and reads contracts/DeedlogAnchor.sol over JSON-RPC.
// It believes the node that it is given.
package evm

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// A Block says which state to read.
type Block string

// The newest block, and the newest that can no longer be replaced.
const (
	Latest    Block = "latest"
	Finalized Block = "finalized"
)

// A Node is a JSON-RPC endpoint.
type Node struct {
	ChainID uint64
	service outbound.Service
}

// Dial asks a node which chain it is on.
func Dial(ctx context.Context, service outbound.Service) (*Node, error) {
	n := &Node{service: service}
	var id quantity
	if err := n.ask(ctx, &id, "eth_chainId"); err != nil {
		return nil, err
	}
	n.ChainID = id.Uint64()
	if !id.IsUint64() || n.ChainID == 0 || n.ChainID > format.MaxSeq {
		return nil, fmt.Errorf("its chain id, %v, cannot be used", &id.Int)
	}
	return n, nil
}

// Time returns that of the newest block.
func (n *Node) Time(ctx context.Context) (time.Time, error) {
	var block struct {
		Timestamp quantity `json:"timestamp"`
	}
	err := n.ask(ctx, &block, "eth_getBlockByNumber", Latest, false)
	return time.Unix(block.Timestamp.Int64(), 0).UTC(), err
}

// A refusal is a JSON-RPC error.
type refusal struct {
	Message string `json:"message"`
}

func (r *refusal) Error() string { return fmt.Sprintf("%.300q", r.Message) }

func (n *Node) ask(ctx context.Context, result any, method string, params ...any) error {
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return err
	}
	reply, err := n.service.Do(ctx, "", "application/json", request)
	if err != nil {
		return err
	}
	var answer struct {
		Result jsontext.Value `json:"result"`
		Error  *refusal       `json:"error"`
	}
	malformed := json.Unmarshal(reply.Body, &answer)
	switch {
	case malformed == nil && answer.Error != nil:
		return fmt.Errorf("it refused %s: %w", method, answer.Error)
	case reply.Status != http.StatusOK:
		return reply.Refusal()
	case malformed != nil || json.Unmarshal(answer.Result, result) != nil:
		return fmt.Errorf("its answer to %s is not JSON-RPC; check the URL", method)
	}
	return nil
}

type quantity struct{ big.Int }

// UnmarshalJSON takes the place of big.Int's.
func (q *quantity) UnmarshalJSON(text []byte) error {
	digits, prefixed := strings.CutPrefix(strings.Trim(string(text), `"`), "0x")
	if !prefixed || len(digits) > 2*word {
		return errors.New("not a quantity")
	}
	if _, ok := q.SetString(digits, 16); !ok || q.Sign() < 0 {
		return errors.New("not a quantity")
	}
	return nil
}

type data []byte

func (d data) MarshalText() ([]byte, error) { return hex.AppendEncode([]byte("0x"), d), nil }

func (d *data) UnmarshalText(text []byte) (err error) {
	*d, err = hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	return err
}

// ParseAddress parses an address as people copy it. One in mixed case must have the
// checksum of EIP-55.
func ParseAddress(text string) (a format.Address, err error) {
	text = strings.TrimSpace(text)
	if a.UnmarshalText([]byte(strings.ToLower(text))) != nil {
		return a, fmt.Errorf("%.60q is not an address, which is 0x and 40 hex digits", text)
	}
	digits := text[2:]
	if digits == strings.ToLower(digits) || digits == strings.ToUpper(digits) {
		return a, nil
	}
	sum := format.Hash(merkle.Keccak256([]byte(strings.ToLower(digits)))).String()
	for i, c := range digits {
		isLetter := c > '9'
		isCapital := c < 'a'
		shouldBeCapital := sum[i] >= '8'
		if isLetter && isCapital != shouldBeCapital {
			return a, fmt.Errorf("the address %s is mistyped: its capitals do not match its checksum", text)
		}
	}
	return a, nil
}
