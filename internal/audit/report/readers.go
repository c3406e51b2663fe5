package report

import (
	"slices"
	"strconv"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
)

// readers says who has opened content, and who has taken records from the ledger.
type readers struct {
	Readings, Exports latest
	SignIns           uint64
	People            assess.Table

	// unplaced has the places that name a step or a run, and wait for its session. They are few.
	unplaced map[stepOrRun][]*place
}

func (rd *readers) takeEvent(r *evidence.Record) {
	if !r.InPeriod || r.Action != format.ActionVaultRead && r.Action != format.ActionAccess {
		return
	}
	l := line{Seq: r.Seq, At: new(place)}
	l.Time, _ = format.ParseTimestamp(r.OccurredAt) // the verifier has read it
	if r.Meta == nil {
		l.Remark = timeline.Lack(r.ErasedBy)
	}
	if r.Action == format.ActionVaultRead {
		rd.takeReading(r, l)
	} else {
		rd.takeAccess(r, l)
	}
}

func (rd *readers) takeReading(r *evidence.Record, l line) {
	var read format.VaultReadMeta
	_ = format.DecodeMeta(r.Meta, &read) // what cannot be read is left empty
	l.Person = assess.Short(format.Author{Account: read.Account, Host: read.Host, Owner: read.Owner}.Name())
	l.Title = present.Reading(read)
	isOfKnownSteps := len(read.Seqs) > 0 && read.Steps > 0 && read.Kind != format.ReadSearch
	if isOfKnownSteps {
		l.At.within = stepOrRun{seq: read.Seqs[0][0]}
	}
	if isOfKnownSteps && read.Kind == format.ReadCalls {
		l.At.seq = read.Seqs[0][0]
		l.At.steps = read.Seqs
	}
	rd.People.AddPerson(l.Person, assess.Counts{Readings: 1})
	rd.Readings.add(l.Time, l.Seq, func() line { return l })
}

func (rd *readers) takeAccess(r *evidence.Record, l line) {
	var access format.Access
	l.Title = present.UnknownAccess
	if format.DecodeMeta(r.Meta, &access) == nil {
		text, note := present.Export(access)
		l.Title, l.Remark = assess.Short(text), assess.Short(note)
	}
	if access.Kind == format.AccessSignIn {
		rd.SignIns++
		return
	}
	l.Person = assess.Short(access.Name())
	if access.Of["tenant"] == "" { // or else a retired one, whose numbers are not this tenant's
		seq, _ := strconv.ParseUint(access.Of["seq"], 10, 53)
		run, _ := strconv.ParseUint(access.Of["run"], 10, 53)
		l.At = &place{session: access.Of["session"], seq: seq, within: stepOrRun{seq: seq}}
		if seq == 0 {
			l.At.within = stepOrRun{run: run}
		}
	}
	rd.People.AddPerson(l.Person, assess.Counts{Exports: 1})
	rd.Exports.add(l.Time, l.Seq, func() line { return l })
}

// findSessions gives its session to each line that names a step or a run of the group. All events must have been taken.
func (rd *readers) findSessions(group *account.Account) {
	if rd.unplaced == nil {
		rd.unplaced = map[stepOrRun][]*place{}
		for _, l := range slices.Concat(rd.Readings.Items, rd.Exports.Items) {
			rd.unplaced[l.At.within] = append(rd.unplaced[l.At.within], l.At)
		}
		delete(rd.unplaced, stepOrRun{})
	}
	if len(rd.unplaced) == 0 {
		return
	}
	for s, session := range stepsOf(group) {
		for _, from := range []stepOrRun{{seq: s.Seq}, {run: s.Run}} {
			for _, at := range rd.unplaced[from] {
				if isAllOfSession(group, at.steps, session) {
					at.session = session
				}
			}
			delete(rd.unplaced, from)
		}
	}
}

func isAllOfSession(group *account.Account, seqs format.Ranges, wanted string) bool {
	found := map[uint64]bool{}
	for s, session := range stepsOf(group) {
		if session == wanted && seqs.Has(s.Seq) {
			found[s.Seq] = true
		}
	}
	return uint64(len(found)) == seqs.Count()
}
