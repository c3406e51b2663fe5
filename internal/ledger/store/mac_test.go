package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAMACIsOfWhatFmtPrints(t *testing.T) {
	s := &Store{config: Config{Secret: []byte("secret")}}
	values := []any{
		strings.Repeat("long", 1000), "", "é\x00\xff", uint64(0), uint64(math.MaxUint64), format.Hash{}, format.Hash{0xab, 31: 1}, -7, int64(9), true, []byte{1},
	}
	for from := range len(values) + 1 {
		plain := hmac.New(sha256.New, s.config.Secret)
		for _, v := range values[from:] {
			text := fmt.Sprint(v)
			fmt.Fprintf(plain, "%d:%s", len(text), text)
		}
		Equal(t, s.mac(values[from:]...), format.Hash(plain.Sum(nil)), fmt.Sprint("the MAC of the values from ", from))
	}
}
