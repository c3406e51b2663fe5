package anchoring

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/tsa"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// A TSA is an RFC 3161 time-stamping authority. Package deedlog documents its fields.
type TSA struct {
	URL  string
	Root []byte
}

func (TSA) Type() string { return format.AnchorTimestamp }

func (t TSA) open(timeout time.Duration) (service, error) {
	const unusable = "the time authority cannot be used: %w"
	at, err := outbound.New(t.URL, timeout)
	if err != nil {
		return nil, fmt.Errorf(unusable, err)
	}
	trusted, err := tsa.ParseCertificates(t.Root)
	if err != nil {
		return nil, fmt.Errorf(unusable, err)
	}
	return authority{at, trusted}, nil
}

type authority struct {
	at      outbound.Service
	trusted tsa.Certificates
}

func (a authority) isPinned(public *keyring.Public, _ *Recorded) bool {
	pinned, _ := public.Trust.Roots() // one that cannot be read is not this one
	for _, root := range a.trusted.Roots {
		if slices.ContainsFunc(pinned, root.Equal) {
			return true
		}
	}
	return false
}

func (a authority) attest(ctx context.Context, j *job) (attested, error) {
	refuse := func(err error) (attested, error) {
		return attested{}, fmt.Errorf("the time authority at %s gave no timestamp: %w", a.at.Host(), err)
	}
	stamp, err := tsa.Ask(ctx, a.at, a.trusted, []byte(j.checkpoint.Note))
	if err != nil {
		return refuse(err)
	}
	if err := j.checkClock(stamp.At); err != nil {
		return refuse(err)
	}
	if err := j.checkDates(ctx, stamp.At); err != nil {
		return refuse(err)
	}
	if err := j.pin(ctx, func(p *keyring.Public) { p.PinRoot(stamp.Root.Raw) }); err != nil {
		return attested{}, err
	}
	by := fmt.Sprintf(`"%s" at %s`, stamp.Authority(), stamp.At.Format(time.RFC3339))
	return attested{note: j.checkpoint.Note, evidence: stamp.Evidence, by: by}, nil
}
