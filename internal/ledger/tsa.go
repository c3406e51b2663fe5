package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/tsa"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// A TSA is an RFC 3161 time-stamping authority. Its tokens let the verifier prove when
// events existed.
type TSA struct {
	URL string
	// Root is its root certificate, in PEM. A token under any other is refused. Of
	// several, the trust file gets the one that the token is under.
	Root []byte
}

func (TSA) Type() string { return format.AnchorTimestamp }

func (t TSA) Check() error {
	_, err := t.open(0)
	return err
}

func (t TSA) open(timeout time.Duration) (service, error) {
	at, urlErr := outbound.New(t.URL, timeout)
	trusted, err := tsa.ParseCertificates(t.Root)
	if err := cmp.Or(urlErr, err); err != nil {
		return nil, fmt.Errorf("the time authority cannot be used: %w", err)
	}
	return authority{at, trusted}, nil
}

type authority struct {
	at      outbound.Service
	trusted tsa.Certificates
}

func (a authority) settled(public *keyring.Public, _ *anchor) bool {
	pinned, _ := public.Trust.Roots() // one that cannot be read is not this one
	for _, root := range a.trusted.Roots {
		if slices.ContainsFunc(pinned, root.Equal) {
			return true
		}
	}
	return false
}

func (a authority) attest(ctx context.Context, job *anchoring) (attested, error) {
	stamp, err := tsa.Ask(ctx, a.at, a.trusted, []byte(job.checkpoint.note))
	if err == nil {
		err = cmp.Or(job.checkClock(stamp.At), job.checkDates(ctx, job.tenant, stamp.At))
	}
	if err != nil {
		return attested{}, fmt.Errorf("the time authority at %s gave no timestamp: %w", a.at.Host(), err)
	}
	return attested{note: job.checkpoint.note, evidence: stamp.Evidence, by: fmt.Sprintf(`"%s" at %s`, stamp.Authority(), stamp.At.Format(time.RFC3339))},
		job.pin(ctx, func(p *keyring.Public) { p.PinRoot(stamp.Root.Raw) })
}
