package fakes

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/contracts"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

type bytecode struct{ maker, initial, deployed []byte }

var compiled = sync.OnceValue(func() bytecode {
	var all map[string]struct {
		EVM struct{ Bytecode, DeployedBytecode struct{ Object string } }
	}
	Must(0, json.Unmarshal([]byte(contracts.DeedlogAnchor), &all, json.MatchCaseInsensitiveNames(true)))
	return bytecode{
		maker:    fromHex(all["DeedlogMaker"].EVM.Bytecode.Object),
		initial:  fromHex(all["DeedlogAnchor"].EVM.Bytecode.Object),
		deployed: fromHex(all["DeedlogAnchor"].EVM.DeployedBytecode.Object),
	}
})

type state struct {
	nonces    map[address]int
	contracts map[address]*contract
}

// A contract does what contracts/DeedlogAnchor.sol does, but cannot be handed over.
type contract struct {
	maker, owner address
	logs         map[string]anchorLog // by origin
}

type anchorLog struct {
	size      uint64
	signature []byte
	anchors   map[uint64]anchor // by size
}

type anchor struct {
	root        merkle.Hash
	block, time uint64
}

func (s *state) apply(tx *transaction, block int, time int64) error {
	nonce := s.nonces[tx.from]
	s.nonces[tx.from]++
	if len(tx.to) == 0 && bytes.Equal(tx.input, compiled().maker) {
		maker := createdBy(tx.from, nonce)
		initial := merkle.Keccak256(compiled().initial)
		made := addressOf(slices.Concat([]byte{0xff}, maker[:], word(0), initial[:])) // EIP-1014
		s.contracts[made] = &contract{maker: maker, owner: tx.from, logs: map[string]anchorLog{}}
		return nil
	}
	if !calls(tx.input, "anchor(string,uint64,bytes32,bytes32[],bytes)") {
		return errors.New("execution reverted")
	}
	c := s.contracts[address(tx.to)]
	if tx.from != c.owner {
		return errors.New("execution reverted: not the owner")
	}
	return c.anchor(arguments(tx.input[selectorSize:]), uint64(block), uint64(time))
}

func (c *contract) anchor(args arguments, block, time uint64) error {
	origin, size, root := string(args.bytes(0)), args.number(1), args.hash(2)
	log := c.logs[origin]
	switch {
	case size <= log.size:
		return errors.New("execution reverted: not larger than the last anchor")
	case log.size == 0:
		log.anchors = map[uint64]anchor{}
	case merkle.SHA256.VerifyConsistency(log.size, size, args.hashes(3), log.anchors[log.size].root, root) != nil:
		return errors.New("execution reverted: not consistent with the last anchor")
	}
	log.size = size
	log.signature = args.bytes(4)
	log.anchors[size] = anchor{root, block, time}
	c.logs[origin] = log
	return nil
}

// read answers a call that changes nothing.
func (c *contract) read(input []byte) ([]byte, error) {
	const seal = "(uint64,uint64,bytes32,bytes,string,uint64,string,string,string,bytes32,bytes32)"
	args := arguments(input[selectorSize:])
	switch {
	case c == nil:
		return nil, nil
	case calls(input, "maker()"):
		return c.maker.word(), nil
	case calls(input, "owner()"):
		return c.owner.word(), nil
	case calls(input, "latest(string)"):
		log := c.logs[string(args.bytes(0))]
		return slices.Concat(word(log.size), word(2*wordSize), padded(log.signature)), nil
	case calls(input, "anchored(string,uint64)"):
		a := c.logs[string(args.bytes(0))].anchors[args.number(1)]
		return slices.Concat(a.root[:], word(a.block), word(a.time)), nil
	case calls(input, "verifyStep(bytes32,uint64,uint64,bytes32,bytes32[])"):
		err := merkle.Blake3Keccak256.VerifyInclusion(args.number(2), args.number(1), args.hash(3), args.hashes(4), args.hash(0))
		return boolean(err == nil), nil
	case calls(input, "verifySeal(string,uint64,"+seal+",bytes32[])"):
		return boolean(c.holdsSeal(string(args.bytes(0)), args.number(1), args.tail(2), args.hashes(3))), nil
	}
	return nil, errors.New("execution reverted")
}

func (c *contract) holdsSeal(origin string, size uint64, seal arguments, proof []merkle.Hash) bool {
	run, count, root, statement, seq := seal.number(0), seal.number(1), seal.hash(2), seal.bytes(3), seal.number(5)
	statesCount := bytes.Contains(statement, fmt.Appendf(nil, `"predicate":{"count":%d,`, count))
	statesRoot := bytes.HasSuffix(statement, fmt.Appendf(nil, `%s"},"name":"%s/run/%d"}]}`, root, origin, run))

	prefixed := func(fields ...[]byte) (all []byte) {
		for _, field := range fields {
			all = append(binary.BigEndian.AppendUint32(all, uint32(len(field))), field...)
		}
		return all
	}
	payloadHash := sha256.Sum256(statement)
	eventHash := sha256.Sum256(slices.Concat(
		prefixed([]byte("olivares.audit.v1"), seal.bytes(4)),
		binary.BigEndian.AppendUint64(nil, seq),
		prefixed(seal.bytes(6), seal.bytes(7), seal.bytes(8), []byte("run.seal"), []byte("run"), fmt.Append(nil, run)),
		seal.word(9), payloadHash[:], seal.word(10),
	))
	err := merkle.SHA256.VerifyInclusion(seq-1, size, merkle.SHA256.Leaf(eventHash[:]), proof, c.logs[origin].anchors[size].root)
	return statesCount && statesRoot && err == nil
}
