package keyring_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// One file of the folder is damaged. Whatever is still signed must verify under the public key that is named.
func FuzzKeyFolder(f *testing.F) {
	dir := filepath.Join(f.TempDir(), "keys")
	k := keyring.Keyring(dir)
	Must(k.Create("example"))
	mark := filepath.Join(dir, "marks", "acme.json")
	OK(f, os.WriteFile(mark, []byte(`{"size":1,"frontier":["`+format.Hash{1}.String()+`"],"last_hash":"`+format.Hash{2}.String()+`"}`), 0o600))
	files := append(Must(filepath.Glob(filepath.Join(dir, "*.pem"))), filepath.Join(dir, "keyring.json"), mark)
	Equal(f, len(files), 4, "the files")
	for i := range files {
		f.Add(uint8(i), uint16(60), uint8(i%2), "A", uint8(0))
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, cut uint8, patch string, how uint8) {
		name := files[int(which)%len(files)]
		whole := Must(os.ReadFile(name))
		damaged := fuzzing.Change(whole, at, how)
		if how == 0 {
			damaged = fuzzing.Patch(whole, at, cut, patch)
		}
		OK(t, os.WriteFile(name, damaged, 0o600))
		defer func() { OK(t, os.WriteFile(name, whole, 0o600)) }()

		if m, err := k.Mark("acme"); err == nil {
			Equal(t, m.Tree.Size() == 0, len(m.Tree.Peaks()) == 0, "whether the mark is empty")
		}
		signers, public, err := k.SignersOf(keyring.Checkpoint)
		if err != nil {
			return
		}
		signed := Must(format.ParseNote(format.Checkpoint{Origin: "example/acme", Size: 1}.Sign(signers...)))
		Equal(t, Must(signed.SignedBy(public.LogKey())), true, "the log key has signed")
		if key, err := k.EventKey(public.Current()); err == nil {
			Equal(t, public.Current().Verify(whole, key.Sign(whole)), true, "the event key has signed")
		}
	})
}
