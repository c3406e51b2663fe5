// Command deedlog-rules evaluates a team's rules for deedlog, which runs it.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/audit/rules/celrules"
)

func main() {
	if !slices.Equal(os.Args[1:], []string{rules.Protocol}) {
		fmt.Fprintln(os.Stderr, "deedlog-rules evaluates rules for the deedlog of its own release, which runs it. "+
			"Install the two together, and use `deedlog findings --rules FILE`.")
		os.Exit(2)
	}
	if err := celrules.Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
