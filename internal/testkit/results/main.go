// Command results reads the logs of `go test -json`, for `make test` and .ci/run.
// It is run in the root of the checkout.
//
//	results note LOG      says what a run with -short has left out
//	results packages LOG  prints the packages in which it has left tests for .ci/run
//	results pattern LOG   prints the value of -run that selects those tests
//	results check LOG...  fails unless every test of the checkout has passed in one of the runs
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: results note|packages|pattern|check LOG")
	}
	log, err := readLogs(args[1:])
	if err != nil {
		return err
	}
	switch args[0] {
	case "note":
		fmt.Print(log.note())
	case "packages":
		fmt.Println(strings.Join(log.packages(), "\n"))
	case "pattern":
		fmt.Println(log.pattern())
	case "check":
		declared, err := declaredTests(os.DirFS("."))
		if err != nil {
			return err
		}
		return log.check(declared)
	default:
		return fmt.Errorf("there is no command %q", args[0])
	}
	return nil
}
