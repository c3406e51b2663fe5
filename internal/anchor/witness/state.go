package witness

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/transparency-dev/formats/log"
	cosig "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A State is a witness's folder, which one process holds:
//
//	key                          its name and private key
//	<id>.checkpoint              the newest that it cosigned of each log; id is SHA-256(origin)
//	<id>.refused/<size>-<root>   those that the log signed and that did not extend that
type State struct {
	Key    format.WitnessKey
	dir    string
	signer note.Signer
	lock   *flock.Flock
}

// Open opens a witness's folder. If that has no key, it makes one of this name.
func Open(dir, name string) (_ *State, err error) {
	dir, err = ospath.Clean(dir)
	if err != nil {
		return nil, err
	}
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	s := &State{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	free, err := s.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !free {
		return nil, fmt.Errorf("another witness is running on %s, and two could cosign a fork", dir)
	}
	if err := s.loadKey(name); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close frees the folder.
func (s *State) Close() error { return s.lock.Unlock() }

// loadKey reads two lines: the private key and the public one.
func (s *State) loadKey(name string) error {
	path := filepath.Join(s.dir, "key")
	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if name == "" {
			return remedy.NameWitness.For(fmt.Errorf("there is no witness in %s", s.dir))
		}
		private, public, _ := note.GenerateKey(rand.Reader, name) // crypto/rand does not fail
		if _, err := format.ParseWitnessKey(public); err != nil {
			return fmt.Errorf("%.80q cannot be a witness's name: use up to 255 bytes with no space and no '+'", name)
		}
		file = []byte(private + "\n" + public + "\n")
		err = durable.WriteFile(path, file)
	}
	if err != nil {
		return err
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(file)), "\n")
	signer, signerErr := cosig.NewSignerForCosignatureV1(private)
	s.Key, err = format.ParseWitnessKey(public)
	if err != nil || signerErr != nil {
		return fmt.Errorf("%s is damaged; restore it from a backup", path)
	}
	s.signer = signer
	if name != "" && name != s.Key.Name() {
		return remedy.KeepWitnessName.For(fmt.Errorf("the witness in %s is named %s, for good", s.dir, s.Key.Name()))
	}
	return nil
}

func idOf(origin string) format.Hash { return sha256.Sum256([]byte(origin)) }

func (s *State) path(id format.Hash, kind string) string {
	return filepath.Join(s.dir, id.String()+"."+kind)
}

const maxRefused = 1000

// keepRefused overwrites nothing, or a second request could wipe out the proof of a fork.
func (s *State) keepRefused(c log.Checkpoint, signed []byte) (path string, err error) {
	dir := s.path(idOf(c.Origin), "refused")
	if err := durable.MkdirAll(dir); err != nil {
		return "", err
	}
	path = filepath.Join(dir, fmt.Sprintf("%d-%x", c.Size, c.Hash))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	kept, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	if len(kept) >= maxRefused {
		return "", fmt.Errorf("%s has reached its limit of 1,000 files", dir)
	}
	if err := durable.WriteFile(path, signed); err != nil {
		return "", err
	}
	return path, nil
}

// newest returns the newest cosigned checkpoint of a log, which is nil at first.
func (s *State) newest(origin string) (*log.Checkpoint, error) {
	path := s.path(idOf(origin), "checkpoint")
	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c := new(log.Checkpoint)
	verifier, err := cosig.NewVerifierForCosignatureV1(s.Key.String())
	if err == nil {
		_, err = note.Open(file, note.VerifierList(verifier))
	}
	if err == nil {
		_, err = c.Unmarshal(file)
	}
	if err != nil || c.Origin != origin {
		return nil, fmt.Errorf("%s is damaged, so nothing is cosigned for its log", path)
	}
	return c, nil
}
