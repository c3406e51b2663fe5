package evm

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	"github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/sys/wait"
)

// An Account sends transactions. Nothing else should send from it.
type Account struct {
	Address format.Address
	// MaxFee is the most that one transaction may cost, in the chain's coin.
	MaxFee float64
	key    *secp256k1.PrivateKey
}

// ParseAccount parses a file that holds a private key in hex.
func ParseAccount(file []byte) (*Account, error) {
	var raw data
	var scalar secp256k1.ModNScalar
	err := raw.UnmarshalText([]byte(strings.TrimSpace(string(usertext.Decode(file)))))
	overflows := scalar.SetByteSlice(raw)
	if err != nil || len(raw) != word || overflows || scalar.IsZero() {
		return nil, errors.New("the account's key cannot be read; its file holds 64 hex digits, as from `openssl rand -hex 32`")
	}
	key := secp256k1.NewPrivateKey(&scalar)
	return &Account{Address: addressOf(key.PubKey().SerializeUncompressed()[1:]), key: key}, nil
}

// addressOf derives an account's address from its key, or a contract's from how it was made.
func addressOf(preimage []byte) format.Address {
	hash := merkle.Keccak256(preimage)
	return format.Address(hash[12:])
}

// A transaction is one of EIP-1559.
type transaction struct {
	chainID, nonce, gas uint64
	tip, feeCap         *big.Int
	to, input           []byte
}

func (a *Account) sign(tx transaction) data {
	const kind = 2
	fields := []any{tx.chainID, tx.nonce, tx.tip, tx.feeCap, tx.gas, tx.to, uint64(0), tx.input, []any{}}
	hash := merkle.Keccak256(append([]byte{kind}, rlp(fields)...))
	sig := ecdsa.SignCompact(a.key, hash[:], false)
	parity := uint64(sig[0] - 27)
	r := new(big.Int).SetBytes(sig[1:33])
	s := new(big.Int).SetBytes(sig[33:])
	return append([]byte{kind}, rlp(append(fields, parity, r, s))...)
}

// raised returns n plus a percentage of it, plus one.
func raised(n *big.Int, percent int64) *big.Int {
	more := new(big.Int).Mul(n, big.NewInt(100+percent))
	return more.Add(more.Div(more, big.NewInt(100)), big.NewInt(1))
}

// price fills in a transaction. It takes the nonce of the last block and not of the
// pool, so that it replaces one of ours that is stuck.
func (n *Node) price(ctx context.Context, from *Account, to, input data) (transaction, error) {
	var nonce, tip, gas quantity
	var block struct {
		BaseFee *quantity `json:"baseFeePerGas"`
	}
	call := map[string]any{"from": from.Address, "data": input}
	if to != nil {
		call["to"] = to
	}
	if err := n.ask(ctx, &gas, "eth_estimateGas", call, Latest); err != nil {
		return transaction{}, err
	}
	if err := n.ask(ctx, &nonce, "eth_getTransactionCount", from.Address, Latest); err != nil {
		return transaction{}, err
	}
	if err := n.ask(ctx, &tip, "eth_maxPriorityFeePerGas"); err != nil {
		return transaction{}, err
	}
	if err := n.ask(ctx, &block, "eth_getBlockByNumber", Latest, false); err != nil {
		return transaction{}, err
	}
	if block.BaseFee == nil {
		return transaction{}, errors.New("its chain has no EIP-1559 transactions")
	}
	feeCap := raised(&block.BaseFee.Int, 100)
	feeCap.Add(feeCap, &tip.Int)
	return transaction{
		chainID: n.ChainID,
		nonce:   nonce.Uint64(),
		gas:     raised(&gas.Int, 20).Uint64(),
		tip:     &tip.Int,
		feeCap:  feeCap,
		to:      to,
		input:   input,
	}, nil
}

// send has a transaction mined.
func (n *Node) send(ctx context.Context, from *Account, to, input data) error {
	hash, _, err := n.offer(ctx, from, to, input)
	if err != nil {
		return err
	}
	return n.awaitReceipt(ctx, hash)
}

// offer puts a transaction into the node's pool.
func (n *Node) offer(ctx context.Context, from *Account, to, input data) (hash format.Hash, nonce uint64, err error) {
	tx, err := n.price(ctx, from, to, input)
	if err != nil {
		return hash, 0, explainNoFunds(err, from)
	}
	for raises := 0; ; raises++ {
		if cost := tx.maxCost(); cost > from.MaxFee {
			err := fmt.Errorf("the transaction could cost %.3g of the chain's coin, over the limit of %g", cost, from.MaxFee)
			return hash, 0, remedy.RaiseFee.For(err)
		}
		raw := from.sign(tx)
		err := n.ask(ctx, new(data), "eth_sendRawTransaction", raw)
		if says(err, "underpriced") && raises < 10 {
			tx.tip = raised(tx.tip, 25)
			tx.feeCap = raised(tx.feeCap, 25)
			continue
		}
		inPool := err == nil || says(err, "already known") || says(err, "already imported")
		if !inPool {
			return hash, 0, explainNoFunds(err, from)
		}
		return merkle.Keccak256(raw), tx.nonce, nil
	}
}

// maxCost returns the most that the transaction can cost, in the chain's coin.
func (tx transaction) maxCost() float64 {
	wei, _ := new(big.Int).Mul(tx.feeCap, new(big.Int).SetUint64(tx.gas)).Float64()
	return wei / 1e18
}

// explainNoFunds adds what to do if the account cannot pay. It returns any other error as it is.
func explainNoFunds(err error, from *Account) error {
	if says(err, "funds") || says(err, "allowance") {
		return fmt.Errorf("%w\nSend some of the chain's coin to the account %s", err, from.Address)
	}
	return err
}

// says reads a node's error, for which there are no common codes.
func says(err error, words string) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(strings.ToLower(refused.Message), words)
}

func (n *Node) awaitReceipt(ctx context.Context, hash format.Hash) error {
	var receipt *struct {
		Status quantity `json:"status"`
	}
	err := poll(ctx, func() error {
		err := n.ask(ctx, &receipt, "eth_getTransactionReceipt", data(hash[:]))
		if err == nil && receipt == nil {
			err = errors.New("it is in no block yet")
		}
		return err
	})
	switch {
	case err != nil:
		return fmt.Errorf("the transaction 0x%s was sent, and may still be mined: %w", hash, err)
	case receipt.Status.Sign() == 0:
		return fmt.Errorf("the contract refused the transaction 0x%s", hash)
	}
	return nil
}

// poll tries until that succeeds or ctx ends, and returns the last error from before then.
func poll(ctx context.Context, try func() error) error {
	err := try()
	for pause := 20 * time.Millisecond; err != nil; pause = min(2*pause, 2*time.Second) {
		if !wait.For(ctx, pause) {
			return err
		}
		if next := try(); next == nil || ctx.Err() == nil {
			err = next
		}
	}
	return nil
}
