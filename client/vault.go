package client

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

// vaultNotes returns the folders in which the recipients are noted. More processes write to the first.
func (c *Client) vaultNotes() (folders []spool.Folder) {
	for _, folder := range []string{c.opts.Cache, c.opts.Spool} {
		if folder != "" {
			folders = append(folders, spool.Folder(folder))
		}
	}
	return folders
}

func (c *Client) knownVault() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.vault != nil {
		return c.vault
	}
	for _, folder := range c.vaultNotes() {
		noted := folder.Vault()
		// A damaged note must not stop the recording. The server says what is right.
		if setting, err := settingOf(noted); err == nil && len(setting.Recipients) > 0 {
			c.vault = noted
			break
		}
	}
	return c.vault
}

func (c *Client) learnVault(self api.Self) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.vault = self.Vault
	if len(c.vault) == 0 {
		c.vault = api.CommandVault(self.CommandVault) // not nil, even if the vault is off
	}
	for _, folder := range c.vaultNotes() {
		folder.SetVault(c.vault)
	}
}

func settingOf(list []string) (s vault.Setting, err error) {
	recipients, onlyCommands := api.ParseVault(list)
	if len(recipients) == 0 {
		return s, nil
	}
	s.OnlyCommands = onlyCommands
	s.Recipients, err = vault.ParseRecipients([]byte(strings.Join(recipients, "\n")))
	return s, err
}

// vaultFor returns the recipients that a request with these steps lists, and what to encrypt. The server checks a list that is not nil.
func (c *Client) vaultFor(steps []record.Step) ([]string, vault.Setting, error) {
	hasContent := func(s record.Step) bool { return len(s.Content) > 0 }
	if !slices.ContainsFunc(steps, hasContent) {
		return nil, vault.Setting{}, nil
	}
	known := c.knownVault()
	_, onlyCommands := api.ParseVault(known)
	if known == nil || onlyCommands && !slices.ContainsFunc(steps, vault.HasCommand) {
		return []string{}, vault.Setting{}, nil
	}
	setting, err := settingOf(known)
	return known, setting, err
}

const vaultReadings = "/v1/vault/readings"

// A VaultReading gets entries of the server's vault, still encrypted, for the deedlog command. It needs
// an admin's token. The server records an event for each request that it answers with an entry.
type VaultReading struct {
	// Unrecorded says why the server's ledger has not taken such an event.
	Unrecorded error

	client *Client
	kind   string
}

// ReadVault begins a reading of the kind "search", "calls" or "timeline".
func (c *Client) ReadVault(kind string) *VaultReading { return &VaultReading{client: c, kind: kind} }

// Fetch yields those of the steps that have an entry, in the order of seqs.
func (r *VaultReading) Fetch(ctx context.Context, seqs []uint64, _ bool) iter.Seq2[*reading.Step, error] {
	return func(yield func(*reading.Step, error) bool) {
		for rest := seqs; len(rest) > 0; {
			page, err := r.page(ctx, rest[:min(len(rest), api.MaxVaultSeqs)])
			if err != nil {
				yield(nil, err)
				return
			}
			for _, step := range page.Steps {
				step.Signers = &page.Signers
				if !yield(step, nil) {
					return
				}
			}
			rest = rest[page.Done:]
		}
	}
}

func (r *VaultReading) page(ctx context.Context, seqs []uint64) (api.VaultPage, error) {
	k, err := newPost(vaultReadings, api.VaultRead{Kind: r.kind, Seqs: seqs})
	if err != nil {
		return api.VaultPage{}, err
	}
	k.patient = true
	page, err := send[api.VaultPage](ctx, r.client, k)
	if err != nil {
		return page, err
	}
	if page.Done < 1 || page.Done > len(seqs) || slices.Contains(page.Steps, nil) {
		return page, r.client.errStranger()
	}
	if page.Unrecorded != "" {
		r.Unrecorded = errors.New(page.Unrecorded)
	}
	return page, nil
}

// Opened has nothing to do, since the server records an entry as opened once it hands it out.
func (r *VaultReading) Opened(context.Context) error { return nil }
