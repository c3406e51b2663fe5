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
	// LongestWait is from the date of a deed to its first timestamp. A deed is any
	// event other than a checkpoint, an anchor or a heartbeat.
	LongestWait time.Duration
	// Doubt, if set, says where the ledger's dates contradict a timestamp.
	Doubt string

	recent     []dated // the newest rows of events, since an anchor comes after what it covers
	lastSeq    uint64
	lastSecond string // the last event's date, cut off after its seconds
	waiting    dated  // the first deed after ToSeq, if its seq is set
	floor      int64  // the earliest date for the next event, or 0
}

// dated is a row of events, from seq on, with one date and all deeds or none.
type dated struct {
	seq  uint64
	at   int64 // in Unix seconds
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
	t.lastSeq = e.Seq
	row := t.rowOf(e)
	if row.deed && t.waiting.seq == 0 {
		t.waiting = dated{seq: e.Seq, at: row.at, deed: true}
	}
	if t.floor != 0 && row.at < t.floor {
		early := seconds(t.floor + skew - row.at)
		t.doubt("event %d is dated %s before a timestamp that was recorded ahead of it", e.Seq, early)
	}
}

// rowOf returns the row of the next event. That is the last row if the event fits it, or else a new one.
func (t *Timing) rowOf(e *format.Event) dated {
	second := e.OccurredAt[:min(len(e.OccurredAt), len(time.DateTime))]
	deed := !format.OnlyAttests(e.Action)
	if len(t.recent) > 0 {
		last := t.recent[len(t.recent)-1]
		if second == t.lastSecond && deed == last.deed {
			return last
		}
	}
	at, _ := format.ParseTimestamp(e.OccurredAt) // the line's parser has checked it
	row := dated{seq: e.Seq, at: at.Unix(), deed: deed}
	if len(t.recent) == maxRecent {
		t.recent = t.recent[1:]
	}
	t.recent = append(t.recent, row)
	t.lastSecond = second
	return row
}

// precedesNext notes a timestamp that is in the log, so that all events from here on come after it.
func (t *Timing) precedesNext(at time.Time) { t.floor = max(t.floor, at.Unix()-skew) }

// addTimestamp notes a timestamp that covers the events up to seq.
func (t *Timing) addTimestamp(seq uint64, a Attestation) {
	if len(t.recent) == 0 {
		return
	}
	// row is that of event seq, or -1 if it is no longer kept.
	row := sort.Search(len(t.recent), func(i int) bool { return t.recent[i].seq > seq }) - 1
	late := t.recent[max(row, 0)].at - a.At.Unix()
	if late > skew {
		t.doubt("event %d is dated %s after a timestamp that covers it", seq, seconds(late))
	}
	if seq <= t.ToSeq {
		return
	}

	t.ToSeq = seq
	t.At = a.At
	if !slices.Contains(t.Authorities, a.Authority) && len(t.Authorities) < maxAuthorities {
		t.Authorities = append(t.Authorities, a.Authority)
	}
	endsAWait := t.waiting.seq != 0 && t.waiting.seq <= seq
	if !endsAWait {
		return
	}
	t.LongestWait = max(t.LongestWait, seconds(a.At.Unix()-t.waiting.at))
	if row >= 0 {
		t.waiting = t.firstDeedAfter(seq, t.recent[row:])
	}
}

func (t *Timing) firstDeedAfter(seq uint64, rows []dated) dated {
	for i, row := range rows {
		end := t.lastSeq
		if i+1 < len(rows) {
			end = rows[i+1].seq - 1
		}
		if row.deed && end > seq {
			return dated{seq: max(row.seq, seq+1), at: row.at, deed: true}
		}
	}
	return dated{}
}

// doubt keeps the first doubt only.
func (t *Timing) doubt(text string, args ...any) {
	if t.Doubt == "" {
		t.Doubt = fmt.Sprintf(text, args...)
	}
}

// seconds saturates, where a Duration would wrap at 292 years.
func seconds(n int64) time.Duration { return time.Unix(n, 0).Sub(time.Unix(0, 0)) }
