// Package limits tests docs/reference/limits.md on the built programs. Each runs under the kernel's
// limits on memory and processor time, so one that needs more dies without naming a limit.
package limits
