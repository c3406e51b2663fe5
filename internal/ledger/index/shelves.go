package index

import (
	"bytes"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// A shelf has all cells, summed over what some summaries do not ask about. Those then read a few cells a
// day, however many people, clients and hosts there are. Its name stands before the day in the table.
type shelf string

const (
	everyone  shelf = "all "
	perPerson shelf = "person "
	perClient shelf = "client "
	perHost   shelf = "host "
	everyRole shelf = "role "
	// perPersonWeek is perPerson with a cell for each week, which has its Monday as its day.
	perPersonWeek shelf = "week "
	// ofOnePerson has every role, and a section for each person.
	ofOnePerson shelf = "did "
)

var shelves = []shelf{everyone, perPerson, perClient, perHost, everyRole, perPersonWeek, ofOnePerson}

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// section returns what stands before the day in the table, for the cells of a person.
func (s shelf) section(of *store.Store, person string) string {
	if s != ofOnePerson {
		return string(s)
	}
	return fmt.Sprintf("%s%x ", s, of.Blind(hashOf([]byte(filter.Folded(person)))))
}

// shelfFor returns the smallest shelf that can answer.
func shelfFor(opts record.SummaryOptions) shelf {
	if opts.Person != "" && opts.Own {
		return ofOnePerson
	}
	var needed []shelf
	if opts.Person != "" || opts.By == "person" {
		needed = append(needed, perPerson)
	}
	if opts.Client != "" || opts.By == "client" {
		needed = append(needed, perClient)
	}
	if opts.Host != "" {
		needed = append(needed, perHost)
	}
	switch len(needed) {
	case 0:
		return everyone
	case 1:
		return needed[0]
	}
	return everyRole
}

// keep returns what the shelf keeps of a cell's key.
func (s shelf) keep(key account.CellKey) account.CellKey {
	switch s {
	case everyone:
		key.Role = account.Role{}
	case perPerson:
		key.Who.Client = ""
		key.Who.Host = ""
	case perPersonWeek:
		key = perPerson.keep(key)
		date, _ := time.Parse(time.DateOnly, key.Day) // which DayOf wrote
		key.Day = account.DayOf(date.Truncate(week))
	case perClient:
		key.Role = account.Role{Who: record.Who{Client: key.Who.Client}}
	case perHost:
		key.Role = account.Role{Who: record.Who{Host: key.Who.Host}}
	case everyRole, ofOnePerson:
	}
	return key
}

// encodeCell gives a line each to the key, the total and all tallies, so that a summary reads only what it needs.
func encodeCell(c account.Cell) []byte {
	return bytes.Join([][]byte{encodeSparse(c.CellKey), encodeSparse(c.Total), encodeSparse(c.Tallies)}, []byte("\n"))
}

func splitCell(body []byte) (key, total, tallies []byte) {
	key, rest, _ := bytes.Cut(body, []byte("\n"))
	total, tallies, _ = bytes.Cut(rest, []byte("\n"))
	return key, total, tallies
}
