package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// A checkedFlag refuses a bad value as wrong usage, and a second one, which
// would replace the first unseen.
type checkedFlag struct {
	text  *string
	check func(string) error
}

func (f checkedFlag) String() string { return *f.text }
func (f checkedFlag) Type() string   { return "string" }

func (f checkedFlag) Set(text string) error {
	if *f.text != "" && *f.text != text {
		return fmt.Errorf("it is already given as %q, and takes one value", *f.text)
	}
	*f.text = text
	return f.check(text)
}

// nonEmpty keeps an unset shell variable from standing for the flag's default.
func nonEmpty(text *string) checkedFlag {
	return checkedFlag{text, func(text string) error {
		if strings.TrimSpace(text) == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

func periodFlag(text *string) checkedFlag {
	return checkedFlag{text, func(text string) error {
		_, err := format.ParsePeriod(text)
		return err
	}}
}

func parseID(text, what string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil || id == 0 {
		return 0, usage(fmt.Errorf("%q is not %s", text, what))
	}
	return id, nil
}

func parseRunID(text string) (uint64, error) {
	return parseID(text, "a run's number; `deedlog runs` lists them")
}
