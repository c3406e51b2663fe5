package team

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog/internal/ingest"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/source/otlp"
	"github.com/deedlog/deedlog/record"
)

// A recorder does to the ledger what a team's server would.
type recorder struct {
	ctx       context.Context
	ledger    *ledger.Ledger
	clock     atomic.Int64
	recipient string
	// host is the tenant for the ledger's own host, and lead for the security lead.
	host, lead *ledger.Tenant
	// tokens are by their owner.
	tokens map[string]token
}

type token struct {
	text   string
	tenant *ledger.Tenant
}

func (r *recorder) now() time.Time { return time.Unix(0, r.clock.Load()) }

// play does the acts, each at its time, and then builds the index, so that the first screen is quick.
func (r *recorder) play(acts []act) (err error) {
	r.host, err = r.ledger.Tenant(Tenant, ledger.Host())
	if err != nil {
		return err
	}
	r.lead, err = r.signedIn(SecurityLead)
	if err != nil {
		return err
	}
	for _, a := range acts {
		r.clock.Store(a.at.UnixNano())
		if err := a.do(); err != nil {
			return err
		}
	}
	return index.Of(r.host).Update(r.ctx)
}

func (r *recorder) signedIn(name string) (*ledger.Tenant, error) {
	return r.ledger.Tenant(Tenant, ledger.Person(Tenant, name, ""))
}

func (r *recorder) keep(what string) error { return r.ledger.SetVault(r.ctx, what, r.recipient) }

func (r *recorder) enrol(p *person) error {
	text, info, err := r.lead.CreateToken(r.ctx, p.email(), record.ScopeWrite)
	if err != nil {
		return err
	}
	tenant, err := r.ledger.Tenant(Tenant, ledger.Bearer(info))
	r.tokens[p.email()] = token{text, tenant}
	return err
}

func (r *recorder) noteUse(p *person) error {
	_, err := r.ledger.Authenticate(r.ctx, r.tokens[p.email()].text)
	return err
}

// hooks records some payloads of a session in one write.
func (r *recorder) hooks(s *session, payloads []payload) error {
	if len(payloads) == 0 {
		return nil
	}
	var all record.Observation
	for _, p := range payloads {
		read := hook.Read(bytes.NewReader(encode(p.members)), func(bool) {})
		if read.Fault != nil {
			return read.Fault
		}
		o := read.Observation(s.person.hook)
		if p.scan != nil {
			o.Steps[0].Scanned(*p.scan)
		}
		_, seen := ingest.Observation(o, s.person.account, s.person.host)
		for _, step := range seen.Steps {
			step.Time = p.at
			all.Steps = append(all.Steps, step)
		}
		all.Start, all.End = cmp.Or(all.Start, seen.Start), seen.End
	}
	return r.tokens[s.person.email()].tenant.Observe(r.ctx, record.RunOptions{Source: s.person.hook, Session: s.id}, all)
}

// telemetry records some log events of a session as one OTLP request.
func (r *recorder) telemetry(s *session, events []logEvent) error {
	if len(events) == 0 {
		return nil
	}
	request, err := exportRequest(s, events)
	if err != nil {
		return err
	}
	batch, err := otlp.Protobuf(request, otlp.Logs, nil)
	if err != nil {
		return err
	}
	var steps []record.Step
	for _, step := range batch.Steps {
		steps = append(steps, step.Recordable())
	}
	opts := record.RunOptions{Source: batch.Steps[0].Source, Session: s.id}
	_, _, err = r.tokens[s.person.email()].tenant.Record(r.ctx, opts, steps...)
	return err
}

func exportRequest(s *session, events []logEvent) ([]byte, error) {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", s.service())
	resource.Resource().Attributes().PutStr("service.version", s.person.version)
	resource.Resource().Attributes().PutStr("host.name", s.person.host)
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	for _, e := range events {
		entry := records.AppendEmpty()
		entry.SetTimestamp(pcommon.NewTimestampFromTime(e.at))
		if err := entry.Attributes().FromRaw(e.attrs); err != nil {
			return nil, err
		}
		entry.Attributes().PutStr("event.name", e.name)
	}
	return new(plog.ProtoMarshaler).MarshalLogs(logs)
}

func (r *recorder) ruling(s *session, step record.Step) error {
	_, _, err := r.tokens[step.User].tenant.Record(r.ctx, record.RunOptions{Source: "approvals", Session: s.id}, step)
	return err
}

// sealAndSign seals the idle runs, side by side so that they share commits, and signs a checkpoint.
func (r *recorder) sealAndSign() error {
	var group errgroup.Group
	for run, err := range r.host.Runs(r.ctx, record.RunFilter{OpenOnly: true}) {
		group.Go(func() error {
			if err == nil {
				_, err = r.host.SealIfIdle(r.ctx, run.ID, time.Hour)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := r.host.Log().Checkpoint(r.ctx, record.CheckpointOptions{})
	return err
}

func encode(o object) []byte {
	text, _ := json.Marshal(o, json.Deterministic(true)) // it has only strings, numbers and the like
	return text
}
