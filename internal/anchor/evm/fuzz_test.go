package evm

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// The node gives one reply to every question.
func FuzzNodeReply(f *testing.F) {
	var reply atomic.Pointer[[]byte]
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(*reply.Load()) }))
	defer node.Close()
	service := Must(outbound.New(node.URL, 0))
	fuzzing.JSON(f, []string{`{"result":"0x7a69"}`, `{"error":{"message":"no"}}`, fmt.Sprintf(`{"result":"0x%064x%064x%064x%0136x"}`, 5, 6, 68, 9)}, func(t *testing.T, body []byte) {
		reply.Store(&body)
		if n, err := Dial(t.Context(), service); err == nil {
			Equal(t, n.ChainID > 0 && n.ChainID <= format.MaxSeq, true, "the chain's id can be recorded")
		}
		c := &Contract{node: &Node{service: service}}
		_, err := c.node.Open(t.Context(), format.Address{1}, Latest)
		Equal(t, err != nil, true, "what is not the contract is refused")
		if a, err := c.Newest(t.Context(), "example/acme"); a != nil {
			OK(t, err)
			if note, err := format.ParseNote(a.Note); err == nil {
				Equal(t, note.Checkpoint, a.Checkpoint, "the checkpoint of its note")
			}
		}
	})
}

// The node gives one reply to the questions for logs, and the same bytes as a transaction's input.
func FuzzLogsAndTransactions(f *testing.F) {
	var reply atomic.Pointer[[]byte]
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(*reply.Load()) }))
	defer node.Close()
	final := &Final{&Contract{node: &Node{service: Must(outbound.New(node.URL, 0))}}}
	_, event := encodeTuple(tuple{"example/acme", uint64(5), format.Hash{1}})
	f.Add(fmt.Appendf(nil, `{"result":[{"data":"0x%x","blockNumber":"0x9"},{"data":"0x%[1]x","blockNumber":"0xa"}]}`, event))
	f.Add(calldata("anchor", "example/acme", uint64(5), format.Hash{1}, []format.Hash{{2}}, []byte("signature")))
	f.Fuzz(func(t *testing.T, body []byte) {
		reply.Store(&body)
		if logged, _ := final.loggedBetween(t.Context(), "example/acme", 0, 9); logged != nil {
			Equal(t, logged.BlockNumber.Int64() <= 9, true, "its block is final")
		}
		if line, ok := signatureIn(body); ok {
			Equal(t, bytes.Contains(body, line), true, "the signature is from the input")
		}
	})
}

func FuzzAddressAndAccount(f *testing.F) {
	fuzzing.Text(f, []string{" 0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed\n", "0x" + strings.Repeat("1f", 32) + "\r\n"}, func(t *testing.T, text string) {
		if address, err := ParseAddress(text); err == nil {
			Equal(t, strings.EqualFold(address.String(), strings.TrimSpace(text)), true, "the address is the text's")
		}
		if account, err := ParseAccount([]byte(text)); err == nil {
			Equal(t, strings.Contains(strings.ToLower(string(usertext.Decode([]byte(text)))), hex.EncodeToString(account.key.Serialize())), true, "the key is the text's")
		}
	})
}
