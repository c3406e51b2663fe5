// Command deedlog-cloud reaches key services and S3 for deedlog, which runs it.
// It needs cgo only for PKCS #11.
package main

import (
	"os"

	"github.com/deedlog/deedlog/internal/cli/cloudcmd"
)

func main() { os.Exit(cloudcmd.Main()) }
