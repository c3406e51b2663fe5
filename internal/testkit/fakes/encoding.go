package fakes

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"

	"github.com/deedlog/deedlog/internal/merkle"
)

// This file reads the ABI and RLP, which package evm writes.

const wordSize, selectorSize = 32, 4

type address [20]byte

func addressOf(preimage []byte) address {
	hash := merkle.Keccak256(preimage)
	return address(hash[12:])
}

// createdBy returns the address of the contract that a transaction deploys.
func createdBy(sender address, nonce int) address {
	encodedNonce := []byte{byte(nonce)} // which tests keep under 128
	if nonce == 0 {
		encodedNonce = []byte{0x80}
	}
	return addressOf(rlpList(slices.Concat([]byte{0x80 + 20}, sender[:], encodedNonce)))
}

func (a address) word() []byte { return append(make([]byte, wordSize-len(a)), a[:]...) }

func word(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, wordSize-8), n) }

func boolean(holds bool) []byte {
	if holds {
		return word(1)
	}
	return word(0)
}

func padded(data []byte) []byte {
	padding := (wordSize - len(data)%wordSize) % wordSize
	return slices.Concat(word(uint64(len(data))), data, make([]byte, padding))
}

func calls(input []byte, function string) bool {
	hash := merkle.Keccak256([]byte(function))
	return bytes.HasPrefix(input, hash[:selectorSize])
}

// arguments are those of a call, or the members of a struct.
type arguments []byte

func (a arguments) word(i int) []byte      { return a[i*wordSize:][:wordSize] }
func (a arguments) hash(i int) merkle.Hash { return merkle.Hash(a.word(i)) }
func (a arguments) number(i int) uint64    { return binary.BigEndian.Uint64(a.word(i)[wordSize-8:]) }

// tail returns where an argument of no fixed size lies.
func (a arguments) tail(i int) arguments { return a[a.number(i):] }

func (a arguments) bytes(i int) []byte {
	tail := a.tail(i)
	return tail[wordSize:][:tail.number(0)]
}

func (a arguments) hashes(i int) (hashes []merkle.Hash) {
	tail := a.tail(i)
	for k := range int(tail.number(0)) {
		hashes = append(hashes, tail.hash(1+k))
	}
	return hashes
}

type transaction struct {
	from      address
	nonce     int
	to, input []byte
	hash      string
}

// parseTransaction reads one of EIP-1559, and finds its sender from the signature.
func parseTransaction(raw []byte) (*transaction, error) {
	const nonce, to, input, parity, r, s = 1, 5, 7, 9, 10, 11
	var fields [][]byte
	var signed []byte
	list, _ := rlpItem(raw[1:])
	for len(list) > 0 {
		field, size := rlpItem(list)
		if len(fields) < parity {
			signed = append(signed, list[:size]...)
		}
		fields = append(fields, field)
		list = list[size:]
	}

	signature := make([]byte, 1+2*wordSize)
	signature[0] = 27 + byte(bigEndian(fields[parity]))
	new(big.Int).SetBytes(fields[r]).FillBytes(signature[1 : 1+wordSize])
	new(big.Int).SetBytes(fields[s]).FillBytes(signature[1+wordSize:])
	digest := merkle.Keccak256(slices.Concat(raw[:1], rlpList(signed)))
	key, _, err := ecdsa.RecoverCompact(signature, digest[:])
	if err != nil {
		return nil, err
	}
	from := addressOf(key.SerializeUncompressed()[1:])
	return &transaction{from: from, nonce: bigEndian(fields[nonce]), to: fields[to], input: fields[input]}, nil
}

func bigEndian(data []byte) int { return int(new(big.Int).SetBytes(data).Int64()) }

// rlpItem returns the content of the first string or list, and the size of its encoding.
func rlpItem(data []byte) (content []byte, size int) {
	if data[0] < 0x80 {
		return data[:1], 1
	}
	start := 1
	length := int(data[0] & 0x3f)
	if length > 55 {
		start += length - 55
		length = bigEndian(data[1:start])
	}
	return data[start:][:length], start + length
}

func rlpList(content []byte) []byte {
	if len(content) <= 55 {
		return append([]byte{0xc0 + byte(len(content))}, content...)
	}
	length := big.NewInt(int64(len(content))).Bytes()
	return slices.Concat([]byte{0xf7 + byte(len(length))}, length, content)
}
