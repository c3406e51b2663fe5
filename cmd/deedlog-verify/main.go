// Command deedlog-verify checks deedlog evidence offline. It links no HTTP,
// database or process code.
package main

import (
	"os"

	"github.com/deedlog/deedlog/internal/command"
	"github.com/deedlog/deedlog/internal/verifycmd"
)

func main() { os.Exit(command.Main(verifycmd.Program())) }
