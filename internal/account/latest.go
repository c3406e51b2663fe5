package account

import (
	"math"

	"github.com/deedlog/deedlog/record"
)

// This file has the types of the listings that run from the latest backwards, a page at a time.

// End is after every deed.
var End = Position{Micros: math.MaxInt64}

// An Activity selects sessions by what was done in them. Since and Until are whole days in UTC.
type Activity struct {
	record.Selection
	Model string
}

// An ActiveSession is a session with the place of its latest deed, among those on the days that were asked for.
type ActiveSession struct {
	record.SessionInfo
	Latest Position
}
