package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// PostgreSQL leaves the bytes of a deleted row in its files until the whole table is rewritten. So there,
// whatever can be erased is stored in a locker: it is encrypted under a key that it shares with its neighbours.
// To be rid of a row, a scrub moves the neighbours to a new key. The old key is such a row too, so the keys
// of 1,024 lockers are in turn encrypted under that of a cabinet. Only the tiny table of cabinets is rewritten.
// The index has a bounded number of lockers, and no cabinets.
//
// The keys lie in the same database, so a locker hides nothing from those who can read it. SQLite writes
// in clear, and reads lockers only in a backup of PostgreSQL.

// The tables of keys. A server's role may change only those of the index.
const (
	recordLockers  = "deedlog_lockers"
	accountLockers = "deedlog_account_lockers"
	cabinets       = "deedlog_cabinets"
)

// A locker names one key of a tenant.
type locker struct {
	table  string
	number int64
}

// lockerEvents bounds the work of changing a key.
const lockerEvents = 1024

// cabinetLockers is also spelled in wholeKey.
const cabinetLockers = 1024

func (l locker) cabinet() int64 { return l.number / cabinetLockers }

// Details and content are kept for different times, so they take turns in the numbers.
func detailsLocker(seq uint64) locker { return locker{recordLockers, int64(seq / lockerEvents * 2)} }
func contentLocker(seq uint64) locker { return locker{recordLockers, int64(seq/lockerEvents*2 + 1)} }

// seqs returns the events whose details or content belong in the locker.
func (l locker) seqs() format.Span {
	from := uint64(l.number/2) * lockerEvents
	return format.Span{From: from, To: from + lockerEvents - 1}
}

// sessionLocker holds a session's row and blocks in the index.
func sessionLocker(session string) locker {
	const lockers = 4096
	h := fnv.New32a()
	h.Write([]byte(session))
	return locker{accountLockers, -1 - int64(h.Sum32()%lockers)}
}

// cellLocker holds the index's sums for the week of a day.
func cellLocker(day string) locker {
	date, _ := time.Parse(time.DateOnly, day) // any other text has the first week
	year, week := date.ISOWeek()
	return locker{accountLockers, int64(max(year, 0)*100 + week)}
}

// keyIn spells the key of the locker of a table's row, or NULL. Read with the row, it is of the same moment.
func keyIn(lockers, table string) string {
	return `CASE WHEN ` + table + `.locker IS NOT NULL THEN (SELECT ` + wholeKey(lockers) + ` FROM ` + lockers + ` k ` +
		`WHERE k.tenant = ` + table + `.tenant AND k.locker = ` + table + `.locker) END`
}

// wholeKey spells the [lockerKey] of the row k in a table of lockers.
func wholeKey(lockers string) string {
	if lockers == accountLockers {
		return `k.secret`
	}
	return `(SELECT secret FROM deedlog_cabinets WHERE tenant = k.tenant AND cabinet = k.locker / 1024) || k.secret`
}

// entrySize spells the size of a vault's entry, without the nonce and the tag that a locker adds.
const entrySize = `length(entry) - CASE WHEN locker IS NULL THEN 0 ELSE 28 END`

// A lockerKey is an AES key. If more follows, that is the key to use, encrypted under the first.
type lockerKey []byte

const keySize = 32

func newLockerKey() lockerKey {
	key := make(lockerKey, keySize)
	rand.Read(key)
	return key
}

func (k lockerKey) cipher() (cipher.AEAD, error) {
	if len(k) > keySize {
		inner, err := k[:keySize].tryOpen(k[keySize:])
		if err != nil {
			return nil, errBadLockerKey
		}
		k = inner
	}
	block, err := aes.NewCipher(k)
	if err != nil {
		return nil, errBadLockerKey
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// open returns a value as it is if there is no key, or if it is damaged. Whoever reads it then finds the damage.
func (k lockerKey) open(stored []byte) []byte {
	plain, err := k.tryOpen(stored)
	if err != nil {
		return stored
	}
	return plain
}

var errBadLockerKey = Damaged("the key of a locker is missing, or cannot be used")

func (k lockerKey) tryOpen(stored []byte) ([]byte, error) {
	if k == nil {
		return nil, errBadLockerKey
	}
	aead, err := k.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, stored, nil)
}

// lockedDetails is what an event has in place of its meta, blind and salts.
type lockedDetails struct{ locked, key []byte }

var selectLocked = `locked, ` + keyIn(recordLockers, "deedlog_events")

func packDetails(meta []byte, blind format.Hash, salts []byte) []byte {
	return slices.Concat(blind[:], binary.BigEndian.AppendUint32(nil, uint32(len(salts))), salts, meta)
}

// openInto leaves the details absent if they cannot be read, which a check reports.
func (d lockedDetails) openInto(meta *[]byte, blind *format.Hash, salts *[]byte) {
	if d.locked == nil || *meta != nil {
		return
	}
	const saltsStart = len(format.Hash{}) + 4
	packed, err := lockerKey(d.key).tryOpen(d.locked)
	if err != nil || len(packed) < saltsStart {
		return
	}
	saltsEnd := saltsStart + int(binary.BigEndian.Uint32(packed[len(blind):]))
	if saltsEnd > len(packed) {
		return
	}
	copy(blind[:], packed)
	if saltsEnd > saltsStart {
		*salts = packed[saltsStart:saltsEnd:saltsEnd]
	}
	*meta = packed[saltsEnd:]
}
