//go:build !linux

package mcpproxy

import "syscall"

// Here a server learns that the proxy was killed only from the end of its stdin.
func diesWithParent() *syscall.SysProcAttr { return nil }
