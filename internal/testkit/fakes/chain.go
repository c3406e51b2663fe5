package fakes

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// A chain has one transaction in a block at most. Its state is found by applying them all again.
type chain struct {
	sync.Mutex
	blocks []block
}

type block struct {
	time int64
	tx   *transaction
}

// Chain starts an EVM node like [services.Anvil], and returns its URL. It runs no bytecode:
// it knows only deedlog's contract, and charges no fees.
func Chain(t testing.TB) string {
	c := new(chain)
	c.mine(nil)
	return services.Serve(t, c.serve)
}

func (c *chain) mine(tx *transaction) { c.blocks = append(c.blocks, block{time.Now().Unix(), tx}) }

// number returns that of a block which is given by its name or in hex.
func (c *chain) number(name any) int {
	newest := len(c.blocks) - 1
	switch name {
	case "latest":
		return newest
	case "finalized":
		return max(newest-2, 0)
	}
	return int(Must(strconv.ParseInt(name.(string), 0, 64)))
}

func (c *chain) stateAt(name any) *state {
	s := &state{nonces: map[address]int{}, contracts: map[address]*contract{}}
	for number, b := range c.blocks[:c.number(name)+1] {
		if b.tx != nil {
			Must(0, s.apply(b.tx, number, b.time))
		}
	}
	return s
}

func (c *chain) serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Method string `json:"method"`
		Params []any  `json:"params"`
	}
	Must(0, json.UnmarshalRead(r.Body, &request))
	c.Lock()
	defer c.Unlock()
	result, err := c.answer(request.Method, request.Params)
	if err != nil {
		_ = json.MarshalWrite(w, object{"error": object{"message": err.Error()}})
		return
	}
	_ = json.MarshalWrite(w, object{"result": result})
}

type object = map[string]any

func quantity[N int | int64](n N) string { return fmt.Sprintf("%#x", n) }

func asHex(data []byte) string { return "0x" + hex.EncodeToString(data) }

// fromHex takes an absent parameter for no bytes.
func fromHex(param any) []byte {
	text, _ := param.(string)
	return Hex(strings.TrimPrefix(text, "0x"))
}

func (c *chain) answer(method string, params []any) (any, error) {
	switch method {
	case "eth_chainId":
		return quantity(31337), nil
	case "eth_maxPriorityFeePerGas":
		return quantity(1), nil
	case "eth_getBlockByNumber":
		number := c.number(params[0])
		return object{"number": quantity(number), "timestamp": quantity(c.blocks[number].time), "baseFeePerGas": quantity(1)}, nil
	case "eth_getTransactionCount":
		return quantity(c.stateAt(params[1]).nonces[address(fromHex(params[0]))]), nil
	case "eth_getCode":
		if c.stateAt(params[1]).contracts[address(fromHex(params[0]))] == nil {
			return "0x", nil
		}
		return asHex(compiled().deployed), nil
	case "eth_call":
		call := params[0].(object)
		out, err := c.stateAt(params[1]).contracts[address(fromHex(call["to"]))].read(fromHex(call["data"]))
		return asHex(out), err
	case "eth_estimateGas":
		call := params[0].(object)
		tx := &transaction{from: address(fromHex(call["from"])), to: fromHex(call["to"]), input: fromHex(call["data"])}
		return quantity(100_000), c.stateAt("latest").apply(tx, len(c.blocks), time.Now().Unix())
	case "eth_sendRawTransaction":
		return c.send(fromHex(params[0]))
	case "eth_getTransactionReceipt":
		if !slices.ContainsFunc(c.blocks, func(b block) bool { return b.tx != nil && b.tx.hash == params[0] }) {
			return nil, nil
		}
		return object{"status": quantity(1)}, nil
	case "eth_getLogs":
		return c.logs(params[0].(object)), nil
	case "eth_getTransactionByBlockHashAndIndex":
		tx := c.blocks[c.number(params[0])].tx
		return object{"to": asHex(tx.to), "input": asHex(tx.input)}, nil
	case "anvil_mine":
		for range int(params[0].(float64)) {
			c.mine(nil)
		}
		return nil, nil
	}
	return nil, errors.New("there is no such method")
}

func (c *chain) send(raw []byte) (hash string, err error) {
	tx, err := parseTransaction(raw)
	if err != nil {
		return "", err
	}
	s := c.stateAt("latest")
	if tx.nonce != s.nonces[tx.from] {
		return "", errors.New("the nonce is wrong")
	}
	if err := s.apply(tx, len(c.blocks), time.Now().Unix()); err != nil {
		return "", err
	}
	sum := merkle.Keccak256(raw)
	tx.hash = asHex(sum[:])
	c.mine(tx)
	return tx.hash, nil
}

// logs returns the events Anchored of a contract. A block's hash is its number.
func (c *chain) logs(filter object) (entries []object) {
	for number := c.number(filter["fromBlock"]); number <= c.number(filter["toBlock"]); number++ {
		tx := c.blocks[number].tx
		if tx == nil || asHex(tx.to) != filter["address"] {
			continue
		}
		args := arguments(tx.input[selectorSize:])
		event := slices.Concat(word(3*wordSize), args.word(1), args.word(2), padded(args.bytes(0)))
		entries = append(entries, object{
			"data":             asHex(event),
			"blockHash":        asHex(word(uint64(number))),
			"blockNumber":      quantity(number),
			"transactionIndex": quantity(0),
		})
	}
	return entries
}
