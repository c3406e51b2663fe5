//go:build !unix

package cloudcmd

import "os"

func takeStdout() (*os.File, error) { return os.Stdout, nil }
