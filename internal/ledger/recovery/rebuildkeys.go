package recovery

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// RebuildKeys makes a key folder in dir for a ledger that has lost all of its own, from the newest
// trust file of the whole ledger. It has only public keys, so [Recover] must follow, and replace them.
func RebuildKeys(ctx context.Context, dir string, trust []byte, opts ledger.Options) error {
	dir, err := ospath.Clean(dir)
	if err != nil {
		return err
	}
	parsed, _, err := format.ParseTrust(usertext.Decode(trust))
	if err != nil {
		return errkind.Invalid.Errorf("the trust file cannot be used: %w", err)
	}
	keys := ledger.KeyringIn(dir)
	if err := keys.Rebuild(parsed, opts.Postgres != ""); err != nil {
		return err
	}
	l, err := ledger.Open(ctx, dir, opts)
	if err != nil {
		// Such as another ledger's trust file. The new folder would be in the way of the right one.
		err = fmt.Errorf("no key folder is made from this trust file: %w", err)
		return errors.Join(err, os.RemoveAll(string(keys)))
	}
	return l.Close()
}
