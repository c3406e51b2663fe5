package client

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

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
	}
	if slices.ContainsFunc(opts.Tenants, func(t string) bool { return t != exported.Tenant }) {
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
		if err := unpackFile(file, out); err != nil {
			return err
		}
	}
	return nil
}

func unpackFile(file *zip.File, out archive.Output) error {
	from, err := file.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := out.Next(file.Name)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return err
}
