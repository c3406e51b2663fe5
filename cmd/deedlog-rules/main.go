// Command deedlog-rules evaluates a team's rules for deedlog, which runs it.
package main

import (
	"os"

	"github.com/deedlog/deedlog/internal/audit/rules/celrules"
)

func main() { os.Exit(celrules.Main()) }
