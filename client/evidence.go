package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault/disclosure"
	"github.com/deedlog/deedlog/record"
)

func (c *Client) evidence(ctx context.Context, path string, in any) (ev record.Evidence, err error) {
	k, err := newPost(path, in)
	if err != nil {
		return ev, err
	}
	k.patient = true
	file, header, err := c.fetch(ctx, k)
	if err != nil {
		return ev, err
	}
	return record.Evidence{File: file, Warnings: warningsIn(header)}, nil
}

func warningsIn(header http.Header) (warnings []string) {
	for _, list := range header.Values(api.HeaderWarning) {
		for escaped := range strings.SplitSeq(list, ",") { // a proxy may have joined them
			warning, _ := url.PathUnescape(strings.TrimSpace(escaped))
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func noteText(file []byte) string {
	if file == nil {
		return ""
	}
	// A blank file is refused, and does not pass for none.
	return cmp.Or(strings.ToValidUTF8(usertext.Note(file), "?"), "\n")
}

func noteTexts(files [][]byte) (texts []string) {
	for _, file := range files {
		texts = append(texts, noteText(file))
	}
	return texts
}

// Trust is [deedlog.Ledger.TenantTrust]. An auditor still confirms its fingerprint by
// another route than this server.
func (c *Client) Trust(ctx context.Context) ([]byte, error) {
	file, _, err := c.fetch(ctx, call{path: "/v1/trust"})
	return file, err
}

// Checkpoint is [deedlog.Ledger.Checkpoint]. Of the options it uses Witnessed and Warn.
func (c *Client) Checkpoint(ctx context.Context, opts record.CheckpointOptions) ([]byte, error) {
	ev, err := c.evidence(ctx, "/v1/checkpoints", api.Checkpoint{Witnessed: opts.Witnessed})
	for _, warning := range ev.Warnings {
		if opts.Warn != nil {
			opts.Warn(warning)
		}
	}
	return ev.File, err
}

// ProveEvent is [deedlog.Ledger.ProveEvent]. No call of the client reports progress.
func (c *Client) ProveEvent(ctx context.Context, seq uint64, opts record.ProveOptions) (record.Evidence, error) {
	in := api.Inclusion{Seq: seq, WithholdMeta: opts.WithholdMeta, Checkpoint: noteText(opts.Checkpoint)}
	return c.evidence(ctx, "/v1/proofs/inclusion", in)
}

// ProveConsistency is [deedlog.Ledger.ProveConsistency].
func (c *Client) ProveConsistency(ctx context.Context, from, to uint64, checkpoints ...[]byte) (record.Evidence, error) {
	return c.evidence(ctx, "/v1/proofs/consistency", api.Consistency{From: from, To: to, Checkpoints: noteTexts(checkpoints)})
}

// Capsule is [deedlog.Run.Capsule].
func (r *Run) Capsule(ctx context.Context, opts record.CapsuleOptions) (record.Evidence, error) {
	return r.client.evidence(ctx, r.path("capsule"), api.Capsule{Only: api.Choice(opts.Only), Checkpoint: noteText(opts.Checkpoint)})
}

// Disclose is [deedlog.Run.Disclose], for an admin. The vault is opened on this host.
func (r *Run) Disclose(ctx context.Context, opts record.DiscloseOptions) (record.Evidence, error) {
	secrets, header, err := r.client.fetch(ctx, call{path: r.path("secrets"), query: api.Query{"only": &opts.Only}.Values(), patient: true})
	if err != nil {
		return record.Evidence{}, err
	}
	ev, err := disclosure.FromSecrets(ctx, secrets, opts)
	ev.Warnings = append(ev.Warnings, warningsIn(header)...)
	return ev, err
}
