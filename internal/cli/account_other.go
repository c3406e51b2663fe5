//go:build !unix

package cli

import "errors"

func become(string) error { return errors.New("--account needs Unix; run this as that account") }
