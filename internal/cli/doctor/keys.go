package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

// canReadKeys tries to open the private keys, as an agent of this account could.
func canReadKeys(dir string) (bool, error) {
	keys := filepath.Join(dir, "keys")
	entries, err := os.ReadDir(keys)
	readable := slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		f, err := os.Open(filepath.Join(keys, entry.Name()))
		if err != nil {
			return false
		}
		return f.Close() == nil && strings.HasSuffix(entry.Name(), ".pem")
	})
	return readable, err
}

func (d *doctor) keys(dir string) {
	readable, err := canReadKeys(dir)
	switch {
	case readable:
		d.report.KeysReadable = true
		d.find(Warning, "keys", "the account %s can read the keys in %s, and so can an agent that runs as it. "+
			"Such an agent could sign another history; "+
			"only a checkpoint that is kept elsewhere (`deedlog checkpoint`) would show that", d.Account, dir)
	case !errors.Is(err, fs.ErrNotExist):
		d.find(OK, "keys", "the account %s cannot read the keys in %s. Nor can its hooks, which need them", d.Account, dir)
	}
}

// offHostKeys has each key in a KMS sign. Recording works without them, so that is no problem.
func (d *doctor) offHostKeys(ctx context.Context, dir string) {
	public, err := keyring.Keyring(filepath.Join(dir, "keys")).Read()
	if err != nil {
		return // the ledger's own check has said why
	}
	for _, key := range public.OffHostInUse() {
		hurried, cancel := cloud.Within(ctx, 10*time.Second)
		if err := key.Try(hurried); err != nil {
			d.find(Warning, "keys", "%v. No checkpoint is signed until it does", err)
		} else {
			d.find(OK, "keys", "the key %s signs", key.URI)
		}
		cancel()
	}
}
