package sequence

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// Timing is what timestamps show of a range. Times are compared in whole seconds.
type Timing struct {
	// The events up to ToSeq existed at At.
	ToSeq       uint64
	At          time.Time
	Authorities []string
	// LongestWait is from the date of a deed to its first timestamp.
	LongestWait time.Duration
	// Doubt, if set, says where the ledger's dates contradict a timestamp.
	Doubt string

	recent  []dated // the newest rows of events, since an anchor comes after what it covers
	last    uint64
	second  string
	waiting dated // the first deed after ToSeq, if seq is set
	floor   int64 // the earliest date for the next event
}

// dated is a row of events, from seq on, with one date and all deeds or none.
type dated struct {
	seq  uint64
	at   int64
	deed bool
}

const (
	skew = int64(format.MaxSkew / time.Second)
	// maxRecent bounds memory. An anchor of an older event is judged by the nearest
	// dates that are known, which can only lengthen a wait or raise a doubt.
	maxRecent      = 1 << 16
	maxAuthorities = 16
)

// Saw notes the date of the range's next event.
func (t *Timing) Saw(e *format.Event) {
	second, deed := e.OccurredAt[:min(len(e.OccurredAt), len(time.DateTime))], !format.OnlyAttests(e.Action)
	if t.last = e.Seq; len(t.recent) == 0 || second != t.second || deed != t.recent[len(t.recent)-1].deed {
		at, _ := format.ParseTimestamp(e.OccurredAt) // the line's parser has checked it
		t.second, t.recent = second, append(t.recent[max(len(t.recent)+1-maxRecent, 0):], dated{e.Seq, at.Unix(), deed})
	}
	at := t.recent[len(t.recent)-1].at
	if deed && t.waiting.seq == 0 {
		t.waiting = dated{e.Seq, at, deed}
	}
	if t.floor != 0 && at < t.floor {
		t.doubt("event %d is dated %s before a timestamp that was recorded ahead of it", e.Seq, seconds(t.floor+skew-at))
	}
}

// recorded notes a timestamp that the events from here on come after.
func (t *Timing) recorded(at time.Time) { t.floor = max(t.floor, at.Unix()-skew) }

func (t *Timing) stamp(seq uint64, a Attestation) {
	if len(t.recent) == 0 {
		return
	}
	row := sort.Search(len(t.recent), func(i int) bool { return t.recent[i].seq > seq }) - 1
	if late := t.recent[max(row, 0)].at - a.At.Unix(); late > skew {
		t.doubt("event %d is dated %s after a timestamp that covers it", seq, seconds(late))
	}
	if seq <= t.ToSeq {
		return
	}
	if t.ToSeq, t.At = seq, a.At; !slices.Contains(t.Authorities, a.Authority) && len(t.Authorities) < maxAuthorities {
		t.Authorities = append(t.Authorities, a.Authority)
	}
	if t.waiting.seq == 0 || t.waiting.seq > seq {
		return
	}
	if t.LongestWait = max(t.LongestWait, seconds(a.At.Unix()-t.waiting.at)); row >= 0 {
		t.waiting = t.firstDeedAfter(seq, t.recent[row:])
	}
}

func (t *Timing) firstDeedAfter(seq uint64, rows []dated) dated {
	for i, row := range rows {
		end := t.last
		if i+1 < len(rows) {
			end = rows[i+1].seq - 1
		}
		if row.deed && end > seq {
			return dated{max(row.seq, seq+1), row.at, true}
		}
	}
	return dated{}
}

func (t *Timing) doubt(text string, args ...any) {
	if t.Doubt == "" {
		t.Doubt = fmt.Sprintf(text, args...)
	}
}

// seconds saturates, where a Duration would wrap at 292 years.
func seconds(n int64) time.Duration { return time.Unix(n, 0).Sub(time.Unix(0, 0)) }
