package cli

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/source"
)

const tagKeySize = 32

func tagKeyPath() string { return filepath.Join(cacheRoot(), "tags.key") }

// tellCallsApart adds what the account needs to join the steps of a client whose hooks name no call.
func tellCallsApart(o source.Observation) {
	client, _ := source.ClientOf(o.Source)
	if !client.LacksCallIDs {
		return
	}
	tagger := savedTagger()
	if tagger == nil {
		tagger = newTagger()
	}
	step := &o.Steps[0]
	tagger.Tag(step, o.Session)
	// Copilot CLI runs one command twice if two of its folders have it.
	installation := sha256.Sum256(fmt.Appendf(nil, "%q %q", os.Args, os.Getenv("COPILOT_HOOK_DIR")))
	step.Attrs[source.Installation] = fmt.Sprintf("%.4x", installation)
}

// savedTagger returns this account's, or nil.
func savedTagger() source.Tagger {
	key, err := os.ReadFile(tagKeyPath())
	if err != nil || len(key) != tagKeySize {
		return nil
	}
	return key
}

// newTagger saves a key, unless another hook is quicker. It may fail, since without tags calls are still joined by their shapes.
func newTagger() source.Tagger {
	if os.MkdirAll(cacheRoot(), 0o700) != nil {
		return nil
	}
	draft := tagKeyPath() + "." + rand.Text()
	defer os.Remove(draft)
	key := make([]byte, tagKeySize)
	rand.Read(key)
	if os.WriteFile(draft, key, 0o600) != nil {
		return nil
	}
	// A link does not replace another hook's key. But a damaged key has to go, and some file systems have no links.
	if os.Link(draft, tagKeyPath()) != nil && savedTagger() == nil {
		_ = os.Rename(draft, tagKeyPath())
	}
	return savedTagger()
}
