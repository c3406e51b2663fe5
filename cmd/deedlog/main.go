// Command deedlog records what AI agents do in a signed ledger, and exports
// evidence that can be checked offline.
package main

import (
	"os"

	"github.com/deedlog/deedlog/internal/cli"
)

func main() { os.Exit(cli.Main()) }
