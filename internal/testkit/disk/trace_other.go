//go:build !linux || !amd64

package disk

import "os/exec"

// Supported says whether programs can be traced on this system.
const Supported = false

func (d *Disk) trace(_ *exec.Cmd, _ func(Call) Fault, started chan<- error) (int, error) {
	started <- ErrUnsupported
	return 0, ErrUnsupported
}
