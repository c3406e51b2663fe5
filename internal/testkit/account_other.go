//go:build !linux

package testkit

import "os/exec"

func unprivileged(*exec.Cmd) {}
