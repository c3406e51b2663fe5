package doctor

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/record"
)

type account struct {
	name string
	// user is nil for this process's own, whose access is tried and not worked out.
	user *user.User
}

func accountNamed(name string) (account, error) {
	own, _ := record.Here()
	if name == "" || name == own {
		return account{name: own}, nil
	}
	u, err := user.Lookup(name)
	if err != nil {
		return account{}, fmt.Errorf("the account %q is not known on this host", name)
	}
	return account{name, u}, nil
}

func (a account) readsKeys(dir string) bool {
	keys := filepath.Join(dir, "keys")
	entries, _ := os.ReadDir(keys) // the ledger has opened
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasSuffix(entry.Name(), ".pem") && a.reads(filepath.Join(keys, entry.Name()))
	})
}

func (a account) reads(path string) bool {
	if a.user == nil {
		f, err := os.Open(path)
		return err == nil && f.Close() == nil
	}
	const read, search = 4, 1
	path, err := filepath.EvalSymlinks(path)
	allowed := err == nil && permits(a.user, path, read)
	for dir := path; allowed && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		allowed = permits(a.user, dir, search)
	}
	return allowed
}
