//go:build !unix

package mcpproxy

import "os"

var forwarded = []os.Signal{os.Interrupt}
