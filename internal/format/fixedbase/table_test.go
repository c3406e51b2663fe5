package fixedbase

import (
	"bytes"
	"crypto/ed25519"
	"math/big"
	"slices"
	"testing"

	"filippo.io/edwards25519"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// Every digit of every window, alone and under a carry, and the largest scalars.
func TestMultiplesAreThoseOfTheLibrary(t *testing.T) {
	order, _ := new(big.Int).SetString("7237005577332262213973186563042994240857116359379907606001950938285454250989", 10)
	var numbers []*big.Int
	for i := range uint(windows) {
		for digit := range int64(1 << window) {
			n := new(big.Int).Lsh(big.NewInt(digit), i*window)
			if numbers = append(numbers, n); digit%(half/2) < 2 {
				numbers = append(numbers, new(big.Int).Sub(n, big.NewInt(1)), new(big.Int).Neg(n))
			}
		}
	}
	points, want := make([]Point, len(numbers)), make([][32]byte, len(numbers))
	for i, n := range numbers {
		b := n.Mod(n, order).FillBytes(make([]byte, 32))
		slices.Reverse(b)
		s := Must(new(edwards25519.Scalar).SetCanonicalBytes(b))
		points[i], want[i] = identity(), [32]byte(new(edwards25519.Point).ScalarBaseMult(s).Bytes())
		points[i].addMultiple(baseTable(), s)
	}
	for i, got := range Encode(points) {
		if got != want[i] {
			t.Fatalf("%#x times the base point is wrong", numbers[i])
		}
	}
}

func TestTablesAreMadeOnlyWhereTheyPay(t *testing.T) {
	key := func(i byte) []byte { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{i}, 32))[32:] }
	Equal(t, tableFor(key(100), worthwhile-1) == nil, true, "no table for a few signatures")
	made := tableFor(key(100), 1)
	Equal(t, made != nil && made == tableFor(key(100), 1), true, "one table from then on")
	for i := range byte(3 * maxKeys) {
		Equal(t, tableFor(key(101+i), 1) == nil && len(used) <= maxKeys, true, "no table for another key, and few keys kept")
	}
}

func TestADamagedTableRaisesNoAlarm(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	clear(tableFor(public, worthwhile)[3][:])
	message := []byte("deed")
	Equal(t, Verify(public, []Signed{{message, ed25519.Sign(private, message)}})[0], true, "the verdict")
}
