// Package spool keeps requests on a host while their server is away.
//
// A [Folder] holds what one token could not send to one URL. When the URL, the token or the
// tenant changes, steps stay behind in the old folder. A [Spool] is a folder together with what is
// known of its sender, from which it follows whether another sender may take its steps over.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/durable"
)

// A Folder has requests, each in a file named <time>-<key>.json. They hold what the server
// would have been sent, and so no content in clear.
type Folder string

// The ends of the files' names.
const (
	Waiting = ".json"
	Refused = ".refused"
)

// Path returns the path of one of the folder's files.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// LockPath returns the file that is locked while requests are sent or moved.
func (f Folder) LockPath() string { return f.Path("lock") }

// List returns the requests that end so, oldest first.
func (f Folder) List(suffix string) (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Requests returns the files that wait and have a request's name. A user may name a folder
// that is no spool, and its files must stay where they are.
func (f Folder) Requests() ([]string, error) {
	names, err := f.List(Waiting)
	if len(names) == 0 {
		return nil, err
	}
	request := regexp.MustCompile(`^\d{20}-\w+\.json$`)
	return slices.DeleteFunc(names, func(name string) bool { return !request.MatchString(name) }), nil
}

// Count counts the requests that wait, and those that the server has refused for good.
func (f Folder) Count() (waiting, refused int, err error) {
	waitingNames, err := f.List(Waiting)
	if err != nil {
		return 0, 0, err
	}
	refusedNames, err := f.List(Refused)
	return len(waitingNames), len(refusedNames), err
}

// Add keeps a request's body and its idempotency key, durably.
func (f Folder) Add(key string, body []byte) error {
	return f.write(fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), key, Waiting), body)
}

func (f Folder) write(name string, data []byte) error {
	if err := durable.MkdirAll(string(f)); err != nil {
		return err
	}
	return durable.WriteFile(f.Path(name), data)
}

// Each level has a file of its own, since a program that knows no levels encrypts all content to whoever is in allFile.
const (
	allFile      = "vault"
	commandsFile = "vault-commands"
)

// Vault returns the recipients as last heard, in the form of [api.Steps.Vault], for content that is spooled.
func (f Folder) Vault() []string {
	if recipients := f.recipientsIn(allFile); len(recipients) > 0 {
		return recipients
	}
	return api.CommandVault(f.recipientsIn(commandsFile))
}

func (f Folder) recipientsIn(name string) []string {
	text, _ := os.ReadFile(f.Path(name)) // without it the vault is taken to be off
	return strings.Fields(string(text))
}

// SetVault notes the vault's recipients. After a crash or a failure they are out of date, and a server says so.
func (f Folder) SetVault(list []string) {
	recipients, onlyCommands := api.ParseVault(list)
	if onlyCommands {
		f.note(commandsFile, recipients)
		f.note(allFile, nil)
		return
	}
	f.note(commandsFile, nil)
	f.note(allFile, recipients)
}

func (f Folder) note(name string, recipients []string) {
	if !slices.Equal(f.recipientsIn(name), recipients) {
		_ = f.write(name, []byte(strings.Join(recipients, "\n"))) // they are asked for again
	}
}
