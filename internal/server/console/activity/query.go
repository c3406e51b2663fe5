package activity

import (
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// This file reads what a URL asks for.

// selection reads the parameters that all listings share.
func (v *visit) selection() (s record.Selection, err error) {
	s.Person = v.Value("person")
	s.Own = v.Value("own") != ""
	s.Client = v.Value("client")
	s.Host = v.Value("host")
	s.Session, err = v.findSession("session")
	if err != nil {
		return s, err
	}
	s.Since, err = v.time("since")
	if err != nil {
		return s, err
	}
	s.Until, err = v.time("until")
	return v.narrowed(s), err
}

func (v *visit) time(name string) (time.Time, error) {
	text := v.Value(name)
	if text == "" {
		return time.Time{}, nil
	}
	t, err := filter.ParseTime(text, v.screens.Now())
	if err != nil {
		return t, errkind.Invalid.Errorf("%.40q is no time: %w", text, err)
	}
	return t, nil
}

// number returns 0 for a parameter that is not there.
func (v *visit) number(name string) (uint64, error) {
	text := v.Value(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, errkind.Invalid.Errorf("the address has %.40q as its %s, which is no number", text, name)
	}
	return n, nil
}

// before returns the position from which a listing goes back.
func (v *visit) before() (p account.Position, err error) {
	text := v.Value("before")
	if text == "" {
		return account.End, nil
	}
	if _, err := fmt.Sscanf(text, "%d_%d", &p.Micros, &p.Seq); err != nil {
		return p, errNoSuchPlace
	}
	return p, nil
}

var errNoSuchPlace = errkind.Invalid.Errorf("the address names a place in the list that cannot be read")

// linkBefore returns the link to the part of this listing that comes before a position.
func (v *visit) linkBefore(p account.Position) string {
	return v.Here("before", fmt.Sprintf("%d_%d", p.Micros, p.Seq))
}

// pageSize is the number of rows in a listing.
const pageSize = 50

// firstOf returns up to n items, and whether there are more.
func firstOf[T any](n int, items iter.Seq2[T, error]) (first []T, hasMore bool, err error) {
	for item, err := range items {
		if err != nil {
			return nil, false, err
		}
		if len(first) == n {
			return first, true, nil
		}
		first = append(first, item)
	}
	return first, false, nil
}

// A listing is what the screens with a filter and a list share.
type listing struct {
	// Problem says what is wrong with the filter, which the page then shows without any rows.
	Problem string
	// Older is the link to the next rows, if there are any.
	Older string
}

// takeProblem keeps an error that the viewer can mend in the form, and returns any other.
func (l *listing) takeProblem(v *visit, err error) error {
	if errkind.Of(err) != errkind.Invalid {
		return err
	}
	l.Problem = v.Explain(err)
	return nil
}
