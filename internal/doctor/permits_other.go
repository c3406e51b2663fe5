//go:build !unix

package doctor

import (
	"io/fs"
	"os/user"
)

// permits assumes the worse, where a file's mode does not say.
func permits(*user.User, string, fs.FileMode) bool { return true }
