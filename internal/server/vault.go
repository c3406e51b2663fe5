package server

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
)

var errVaultChanged = refusal{http.StatusConflict, api.CodeVaultChanged,
	errors.New("the vault has other recipients now; get them from /v1/self, and encrypt again")}

// vaultFor returns the setting under which a request is recorded, and whether the client has encrypted for it.
// It asks the database before it says no, since the client may have heard of a change from another server.
func (r *request) vaultFor(sent []string, hasCommand bool) (setting vault.Setting, isCurrent bool, err error) {
	setting, err = r.ledger.VaultFor(r.ctx, hasCommand)
	if err == nil && r.hasEncryptedFor(setting, sent) {
		return setting, true, nil
	}
	if _, err := r.ledger.TakeUpVault(r.ctx); err != nil {
		return setting, false, err
	}
	setting, err = r.ledger.VaultFor(r.ctx, hasCommand)
	return setting, r.hasEncryptedFor(setting, sent), err
}

// hasEncryptedFor reports whether the client, which has sent this list of recipients, has done all that it can for the vault.
func (r *request) hasEncryptedFor(setting vault.Setting, sent []string) bool {
	if !setting.OnlyCommands {
		return slices.Equal(sent, setting.Recipients.Strings())
	}
	if len(sent) == 0 {
		return r.Header.Get(api.HeaderKeeps) != record.KeepCommands
	}
	return slices.Equal(sent, api.CommandVault(setting.Recipients.Strings()))
}

func secrets(r *request) error {
	run, err := r.run()
	if err != nil {
		return err
	}
	var only string
	query := api.Query{"only": &only}
	if err := query.Parse(r.URL.RawQuery); err != nil {
		return errkind.Invalid.Mark(err)
	}
	read := r.tenant.ReadVault(format.ReadDisclosure, "", "")
	steps, err := export.Secrets(r.ctx, read, run, only)
	if err != nil {
		return err
	}
	if cause := r.whyUnrecorded(read); cause != nil {
		r.warn(reading.NotRecorded(cause))
	}
	file, err := json.Marshal(steps)
	return r.evidence(record.Evidence{File: file}, err)
}

// whyUnrecorded logs why a reading has no event, and returns as much of that as a client may know.
func (r *request) whyUnrecorded(read *ledger.VaultReading) error {
	if read.Unrecorded == nil {
		return nil
	}
	r.Log.LogAttrs(r.ctx, slog.LevelError, "a reading of the vault is not recorded",
		slog.String("id", r.id), slog.String("token", r.token.ID), slog.Any("error", read.Unrecorded))
	return refusalOf(read.Unrecorded)
}

func checkVaultRead(in api.VaultRead) error {
	isTooHigh := func(seq uint64) bool { return seq > format.MaxSeq }
	switch {
	case !slices.Contains([]string{format.ReadSearch, format.ReadCalls, format.ReadTimeline}, in.Kind):
		return errkind.Invalid.Errorf("%.40q is not a kind of reading: use search, calls or timeline", in.Kind)
	case len(in.Seqs) > api.MaxVaultSeqs:
		return tooLarge("the request is over the limit of %s seqs; ask for fewer at a time", usertext.Number(api.MaxVaultSeqs))
	case slices.ContainsFunc(in.Seqs, isTooHigh):
		return errkind.Invalid.Errorf("a seq is at most %d", uint64(format.MaxSeq))
	}
	return nil
}

// readVault hands out entries as they are stored. The client opens them, and checks them against the signatures.
func readVault(r *request) error {
	in, err := decode[api.VaultRead](r)
	if err != nil {
		return err
	}
	if err := checkVaultRead(in); err != nil {
		return err
	}
	read := r.tenant.ReadVault(in.Kind, "", "")
	page, err := r.vaultPage(read, in.Seqs)
	if err != nil {
		return err
	}
	var given []uint64
	for _, step := range page.Steps {
		given = append(given, step.Seq)
	}
	if err := read.Record(r.ctx, given); err != nil {
		return err
	}
	if cause := r.whyUnrecorded(read); cause != nil {
		page.Unrecorded = cause.Error()
	}
	return r.reply(page)
}

// vaultPage takes steps until the page is full.
func (r *request) vaultPage(read *ledger.VaultReading, seqs []uint64) (page api.VaultPage, err error) {
	const maxBytes, overhead = 24 << 20, 512
	signers, err := read.Signers()
	if err != nil {
		return page, err
	}
	page.Signers = *signers
	size := 0
	for step, err := range read.Fetch(r.ctx, seqs, false) {
		if err != nil {
			return page, err
		}
		page.Steps = append(page.Steps, step)
		page.Done += slices.Index(seqs[page.Done:], step.Seq) + 1
		size += len(step.Meta) + len(step.Entry) + overhead
		if size > maxBytes {
			return page, nil
		}
	}
	page.Done = len(seqs)
	return page, nil
}
