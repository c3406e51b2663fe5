package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"

	"github.com/deedlog/deedlog/internal/format"
)

// mac authenticates a list of values under the ledger's secret. Each value counts as
// "LENGTH:TEXT", with the text that [fmt.Sprint] gives. MACs are stored, so that is a format.
func (s *Store) mac(values ...any) format.Hash {
	m, isUsed := s.macs.Get().(*macState)
	if !isUsed {
		m = &macState{hmac: hmac.New(sha256.New, s.config.Secret)}
	}
	defer s.macs.Put(m)
	m.message = m.message[:0]
	for _, v := range values {
		m.text = appendText(m.text[:0], v)
		m.message = strconv.AppendInt(m.message, int64(len(m.text)), 10)
		m.message = append(m.message, ':')
		m.message = append(m.message, m.text...)
	}
	m.hmac.Reset()
	m.hmac.Write(m.message)
	m.text = m.hmac.Sum(m.text[:0])
	return format.Hash(m.text)
}

// A macState is used again and again, since a step takes four MACs and setting one up costs more than computing it.
type macState struct {
	hmac          hash.Hash
	message, text []byte
}

// appendText is [fmt.Append], and quicker for the usual types.
func appendText(text []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return append(text, v...)
	case uint64:
		return strconv.AppendUint(text, v, 10)
	case format.Hash:
		return hex.AppendEncode(text, v[:])
	}
	return fmt.Append(text, value)
}
