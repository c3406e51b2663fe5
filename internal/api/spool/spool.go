package spool

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/filelock"
)

// A Sender says whose steps a folder has, and where they belong. It is stored as JSON in the
// folder's file "sender".
type Sender struct {
	Server string `json:"server,omitzero"`
	Tenant string `json:"tenant,omitzero"`
	// The rest is the server's word, and is empty until it has taken the token.
	Ledger string `json:"ledger,omitzero"`
	Owner  string `json:"owner,omitzero"`
	// Replaces lists the retired tenants for which Tenant now records.
	Replaces []string `json:"replaces,omitempty"`
}

// IsConfirmed reports whether the server has said whose the token is.
func (s Sender) IsConfirmed() bool { return s.Ledger != "" }

// A Spool is a folder named <address>.<hash of the token's id>, and its sender. In version 1 a
// folder has no file "sender", and its name may end with a tenant in place of that hash.
type Spool struct {
	Folder
	Sender
	// address stands for the server's URL, and token for the token.
	address, token string
}

const senderFile = "sender"

// Of returns the spool of a token under a root folder. tenant is "" unless the user has named one.
func Of(root, address, server, tenant, tokenID string) Spool {
	name := fmt.Sprintf("%s.%.6x", address, sha256.Sum256([]byte(tokenID)))
	s := Open(filepath.Join(root, name))
	if !s.IsConfirmed() {
		s.Sender = Sender{Server: server, Tenant: tenant}
	}
	return s
}

var (
	folderName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.*?-[0-9a-f]{8})\.(.+)$`) })
	tokenHash  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{12}$`) })
)

// Open returns the spool in a folder, which need not exist.
func Open(path string) Spool {
	s := Spool{Folder: Folder(path)}
	name := folderName().FindStringSubmatch(filepath.Base(path))
	if name != nil {
		s.address, s.token = name[1], name[2]
	}
	stored, err := s.storedSender()
	if err == nil {
		s.Sender = stored
	} else if !tokenHash().MatchString(s.token) {
		// The name of a folder of version 1 ends with its tenant.
		s.Tenant = s.token
		s.token = ""
	}
	return s
}

func (s Spool) storedSender() (sender Sender, err error) {
	text, err := os.ReadFile(s.Path(senderFile))
	if err != nil {
		return sender, err
	}
	err = json.Unmarshal(text, &sender)
	return sender, err
}

// All returns the spools under a root folder.
func All(root string) (all []Spool, err error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, Open(filepath.Join(root, entry.Name())))
		}
	}
	return all, err
}

// Confirm notes what the server has said of the token. It stores nothing.
func (s *Spool) Confirm(ledger, tenant, owner string, replaces []string) {
	s.Ledger, s.Tenant, s.Owner, s.Replaces = ledger, tenant, owner, replaces
}

// Save stores the sender, unless that would replace what the server has said with less.
func (s Spool) Save() error {
	stored, err := s.storedSender()
	unchanged := reflect.DeepEqual(stored, s.Sender)
	knowsLess := stored.IsConfirmed() && !s.IsConfirmed()
	if err == nil && (unchanged || knowsLess) {
		return nil
	}
	text, err := json.Marshal(s.Sender)
	if err != nil {
		return err
	}
	return s.write(senderFile, append(text, '\n'))
}

// SharesTenant reports whether another spool is for the same URL, and for this tenant or one that it replaces.
func (s Spool) SharesTenant(other Spool) bool {
	return s.address == other.address && s.recordsFor(other.Tenant)
}

func (s Spool) recordsFor(tenant string) bool {
	return tenant != "" && (tenant == s.Tenant || slices.Contains(s.Replaces, tenant))
}

// MayTake reports whether it is safe to send another spool's steps as this one's. They must
// reach the same ledger and tenant, under a token of the same owner.
func (s Spool) MayTake(other Spool) bool {
	switch {
	case s.Folder == other.Folder:
		return false
	case other.IsConfirmed():
		return s.Ledger == other.Ledger && s.Owner == other.Owner && s.recordsFor(other.Tenant)
	case other.token == s.token:
		return s.IsConfirmed() // only one ledger takes a token
	}
	// Version 1 kept a named tenant's steps for whichever token the account had next.
	return other.token == "" && s.SharesTenant(other)
}

// Take moves the steps that wait in another folder into this one. Their names keep them in
// order. After a crash each step is in one folder or the other.
func (s Spool) Take(ctx context.Context, other Folder) error {
	if names, err := other.Requests(); len(names) == 0 {
		return err
	}
	if err := s.Save(); err != nil {
		return err
	}
	unlock, err := filelock.Lock(ctx, other.LockPath())
	if err != nil {
		return err
	}
	defer unlock()
	names, err := other.Requests()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(other.Path(name), s.Path(name)); err != nil {
			return err
		}
	}
	if err := durable.SyncDir(string(s.Folder)); err != nil {
		return err
	}
	return durable.SyncDir(string(other))
}

// Purpose says where the steps belong, as far as that is known: "tenant acme at https://…".
func (s Spool) Purpose() string {
	purpose := "a tenant that is not known"
	if s.Tenant != "" {
		purpose = "tenant " + s.Tenant
	}
	if s.Server != "" {
		purpose += " at " + s.Server
	}
	if s.Owner != "" {
		purpose += ", from " + s.Owner
	}
	return purpose
}
