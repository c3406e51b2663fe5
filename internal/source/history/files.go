package history

import (
	"os"
	"regexp"
	"sync"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// SmallFile returns the text of a note that a client keeps beside its history, or nil if there is no such plain file.
func SmallFile(path string) []byte {
	const limit = 64 << 10
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return usertext.Decode(content)
}

var uuidPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`) })

// IsUUID reports whether the name of a file or a folder has the form of a session's id.
func IsUUID(name string) bool { return uuidPattern().MatchString(name) }
