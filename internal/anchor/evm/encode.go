package evm

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// This file has the little of the ABI and of RLP that one contract needs. The libraries
// for them come with go-ethereum.

const word = 32

// A tuple is a struct with a member of no fixed size.
type tuple []any

func number(n int) []byte { return new(big.Int).SetInt64(int64(n)).FillBytes(make([]byte, word)) }

// calldata encodes a call. Each argument's Go type gives its Solidity type.
func calldata(function string, args ...any) []byte {
	types, encoded := encodeTuple(args)
	selector := merkle.Keccak256([]byte(function + types))
	return append(selector[:4], encoded...)
}

func encodeTuple(members tuple) (types string, encoded []byte) {
	var names []string
	var heads, tails []byte
	for _, member := range members {
		name, value, fixed := encode(member)
		names = append(names, name)
		if fixed {
			heads = append(heads, value...)
		} else {
			offset := word*len(members) + len(tails)
			heads = append(heads, number(offset)...)
			tails = append(tails, value...)
		}
	}
	return "(" + strings.Join(names, ",") + ")", append(heads, tails...)
}

func encode(v any) (name string, encoded []byte, fixed bool) {
	padded := func(b []byte) []byte { return slices.Concat(number(len(b)), b, make([]byte, -len(b)&(word-1))) }
	switch v := v.(type) {
	case uint64:
		return "uint64", binary.BigEndian.AppendUint64(make([]byte, word-8), v), true
	case format.Hash:
		return "bytes32", v[:], true
	case format.Address:
		return "address", append(make([]byte, word-len(v)), v[:]...), true
	case string:
		return "string", padded([]byte(v)), false
	case []byte:
		return "bytes", padded(v), false
	case []format.Hash:
		encoded = number(len(v))
		for _, hash := range v {
			encoded = append(encoded, hash[:]...)
		}
		return "bytes32[]", encoded, false
	case tuple:
		name, encoded = encodeTuple(v)
		return name, encoded, false
	}
	panic(fmt.Sprintf("evm: cannot encode %T", v))
}

// A result is what a call returned.
type result []byte

func (r result) hash(i int) format.Hash  { return format.Hash(r[word*i:]) }
func (r result) address() format.Address { return format.Address(r[12:]) }
func (r result) uint64(i int) uint64     { return binary.BigEndian.Uint64(r[word*(i+1)-8:]) }

// rlp encodes numbers, bytes and lists of them.
func rlp(v any) []byte {
	prefixed := func(base byte, payload []byte) []byte {
		if len(payload) <= 55 {
			return append([]byte{base + byte(len(payload))}, payload...)
		}
		size := big.NewInt(int64(len(payload))).Bytes()
		return slices.Concat([]byte{base + 55 + byte(len(size))}, size, payload)
	}
	switch v := v.(type) {
	case uint64:
		return rlp(new(big.Int).SetUint64(v))
	case *big.Int:
		return rlp(v.Bytes())
	case []byte:
		if len(v) == 1 && v[0] < 0x80 {
			return v
		}
		return prefixed(0x80, v)
	case []any:
		var payload []byte
		for _, item := range v {
			payload = append(payload, rlp(item)...)
		}
		return prefixed(0xc0, payload)
	}
	panic(fmt.Sprintf("evm: cannot encode %T", v))
}
