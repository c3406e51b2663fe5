// Package here says where this process runs.
package here

import (
	"os"
	"os/user"
	"strconv"
)

// Names returns the names of the account and the host.
func Names() (account, host string) {
	// A container may run under an id that has no name.
	account = "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		account = u.Username
	}
	host, _ = os.Hostname()
	return account, host
}
