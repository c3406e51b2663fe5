package source

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Number is a JSON number, or a string that holds one. Its zero value is absent.
type Number struct {
	value      float64
	present    bool
	unreadable bool
}

func (n *Number) UnmarshalJSON(raw []byte) error {
	*n = Number{}
	if string(raw) == "null" {
		return nil
	}
	text := string(raw)
	if raw[0] == '"' {
		text = strings.TrimSpace(string(As[Text](raw)))
	}
	*n = parseNumber(text)
	return nil
}

func parseNumber(text string) Number {
	value, err := strconv.ParseFloat(text, 64)
	isJSON := jsontext.Value(text).IsValid() // ParseFloat also takes "Inf" and "0x1p2"
	return Number{value: value, present: true, unreadable: err != nil || !isJSON}
}

// Rounded returns the nearest whole number, for a measure that may have a fraction.
func (n Number) Rounded() Number {
	n.value = math.Round(n.value)
	return n
}

// Plus returns the sum of two numbers, of which either may be absent.
func (n Number) Plus(other Number) Number {
	return Number{n.value + other.value, n.present || other.present, n.unreadable || other.unreadable}
}

// isWhole reports whether the number is a whole one within the bounds.
func (n Number) isWhole(least, most float64) bool {
	inBounds := least <= n.value && n.value <= most
	return n.present && !n.unreadable && inBounds && n.value == math.Trunc(n.value)
}

// Counts returns, by their attrs, the numbers that are whole and above zero. It marks the
// step with those that are there and are no count.
func Counts(s *Step, numbers map[string]Number) map[string]uint32 {
	counts := map[string]uint32{}
	for attr, n := range numbers {
		switch {
		case n.isWhole(1, math.MaxUint32):
			counts[attr] = uint32(n.value)
		case !n.IsZero():
			s.markUnreadable(attr)
		}
	}
	return counts
}

// SetCounts gives the step, by their attrs, those of the numbers that Counts returns.
func (s *Step) SetCounts(numbers map[string]Number) {
	for attr, n := range Counts(s, numbers) {
		s.Attrs[attr] = n
	}
}

// Code returns a whole number that may be negative. It marks the step if the number is
// there and is none.
func Code(s *Step, attr string, n Number) (code int, ok bool) {
	if n.isWhole(math.MinInt32, math.MaxInt32) {
		return int(n.value), true
	}
	if n.present {
		s.markUnreadable(attr)
	}
	return 0, false
}

// IsZero reports whether the number is absent or 0.
func (n Number) IsZero() bool { return !n.present || n.isWhole(0, 0) }
