//go:build !linux

package testkit

import "os/exec"

func unprivileged(*exec.Cmd) {}

// EndWithTests has nothing to do here.
func EndWithTests(*exec.Cmd) {}
