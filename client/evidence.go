package client

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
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
	for _, list := range header.Values(api.HeaderWarning) {
		for escaped := range strings.SplitSeq(list, ",") { // a proxy may have joined them
			warning, _ := url.PathUnescape(strings.TrimSpace(escaped))
			ev.Warnings = append(ev.Warnings, warning)
		}
	}
	ev.File = file
	return ev, nil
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
	return c.evidence(ctx, "/v1/proofs/inclusion", api.Inclusion{Seq: seq, WithholdMeta: opts.WithholdMeta, Checkpoint: noteText(opts.Checkpoint)})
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
	secrets, _, err := r.client.fetch(ctx, call{path: r.path("secrets"), query: api.Query{"only": &opts.Only}.Values(), patient: true})
	if err != nil {
		return record.Evidence{}, err
	}
	return disclosure.FromSecrets(ctx, secrets, opts)
}

// Export is [deedlog.Ledger.Export] for the token's tenant. The archive passes
// through the folder for temporary files.
func (c *Client) Export(ctx context.Context, path string, opts record.ExportOptions) ([]record.Exported, error) {
	if cloud.IsBucket(path) || !opts.RetainUntil.IsZero() || opts.Governance {
		return nil, errors.New("an export to a bucket does not work through a server; run it on a host that has the ledger")
	}
	info, err := c.Info(ctx)
	if err != nil {
		return nil, err
	}
	exported := record.Exported{Tenant: info.Token.Tenant}
	if err := format.CheckName("tenant", exported.Tenant); err != nil {
		return nil, c.errStranger()
	} else if slices.ContainsFunc(opts.Tenants, func(t string) bool { return t != exported.Tenant }) {
		return nil, fmt.Errorf("the token can export only its own tenant, %s", exported.Tenant)
	}
	k, err := newPost("/v1/exports", api.Export{
		FromSeq: opts.FromSeq, ToSeq: opts.ToSeq, Period: api.Choice(opts.Period), WithholdMeta: opts.WithholdMeta,
		SegmentEvents: opts.SegmentEvents, Checkpoints: noteTexts(opts.Checkpoints), ForReading: opts.ForReading,
	})
	if err != nil {
		return nil, err
	}
	out, err := archive.Create(path, []string{exported.Tenant})
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	k.patient = true
	err = c.do(ctx, k, func(response *http.Response) error {
		err := unpack(response.Body, exported.Tenant, out)
		if json.Unmarshal([]byte(response.Trailer.Get(api.TrailerExport)), &exported) != nil {
			exported.Warnings = []string{"A proxy dropped the server's account of this archive. The verifier shows its range."}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return []record.Exported{exported}, out.Publish()
}

// unpack takes only the files of an archive, so that a server cannot write elsewhere.
func unpack(body io.Reader, tenant string, out archive.Output) error {
	temp, err := os.CreateTemp("", "deedlog-export-*.zip")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	size, err := io.Copy(temp, body)
	if err != nil {
		return fmt.Errorf("the export broke off, and nothing is written; if the server stopped it, its log says why: %w", err)
	}
	files, err := zip.NewReader(temp, size)
	if err != nil {
		return fmt.Errorf("the server's archive cannot be read: %w", err)
	}
	name := regexp.MustCompile(`^` + regexp.QuoteMeta(tenant) + `/seg-\d+-\d+\.(?:jsonl|manifest\.json)$`)
	for _, file := range files.File {
		if !name.MatchString(file.Name) {
			return fmt.Errorf("the server's archive has the stray file %.80q", file.Name)
		}
		from, openErr := file.Open()
		to, err := out.Next(file.Name)
		if err = errors.Join(openErr, err); err == nil {
			_, err = io.Copy(to, from)
			from.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
