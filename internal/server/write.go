package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/backstage"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

func (r *request) recorded(run *deedlog.Run, receipts []record.Receipt, err error) error {
	if err != nil {
		return err
	}
	var out api.Recorded
	if run != nil {
		out.Run = run.ID()
	}
	for _, receipt := range receipts {
		out.Receipts = append(out.Receipts, api.Receipt{Seq: receipt.Seq, Hash: receipt.Hash})
	}
	return r.reply(out)
}

func missing(what string) error {
	return errkind.Invalid.Mark(fmt.Errorf("the request has no %s", what))
}

func appendEvents(r *request) error {
	in, err := decode[api.Events](r)
	if err := cmp.Or(err, r.admit(len(in.Events), "events")); err != nil {
		return err
	} else if in.Events == nil {
		return missing(`"events"`)
	}
	events := make([]record.Event, len(in.Events))
	for i, e := range in.Events {
		events[i] = e.Native()
	}
	receipts, err := r.ledger.Append(r.writer(nil), r.tenant(), events...)
	return r.recorded(nil, receipts, err)
}

func openRun(r *request) error {
	in, err := decode[api.RunOptions](r)
	if err != nil {
		return err
	}
	run, err := r.ledger.OpenRun(r.writer(nil), r.tenant(), record.RunOptions(in))
	return r.recorded(run, nil, err)
}

var errVaultChanged = refusal{http.StatusConflict, api.CodeVaultChanged, errors.New("the vault has other recipients now; get them from /v1/self, and encrypt again")}

// steps returns a request's steps, and the context in which to write them.
func (r *request) steps(in api.Steps) (context.Context, []record.Step, error) {
	if err := r.admit(len(in.Steps), "steps"); err != nil {
		return nil, nil, err
	} else if in.Steps == nil {
		return nil, nil, missing(`"steps"`)
	}
	const maxCovers = 50_000
	covers := 0
	for _, s := range in.Steps {
		covers += len(s.Covers)
	}
	if covers > maxCovers {
		return nil, nil, tooLarge("the request is over the limit of 50,000 covered keys; send fewer steps at a time")
	}
	late := r.Header.Get(api.HeaderLate) == "true"
	steps := make([]record.Step, len(in.Steps))
	for i, s := range in.Steps {
		var err error
		if steps[i], err = nativeStep(s); err != nil {
			return nil, nil, errkind.Invalid.Mark(fmt.Errorf("step %d: %w", i+1, err))
		}
		if late {
			steps[i].Attrs["late"] = true
		}
	}
	// What comes late cannot be encrypted again, and is taken as it is.
	if in.Vault != nil && !late {
		recipients, err := backstage.VaultRecipients(r.ledger, r.ctx)
		if err != nil {
			return nil, nil, err
		} else if !slices.Equal(recipients, in.Vault) {
			return r.writer(errVaultChanged), steps, nil
		}
	}
	return r.writer(nil), steps, nil
}

func nativeStep(s api.Step) (record.Step, error) {
	step := record.Step{
		Kind: record.Kind(s.Kind), Time: s.Time, Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: s.User,
		Encrypted: s.Encrypted, Final: s.Final, Key: s.Key, Covers: s.Covers,
		Attrs: map[string]any{}, Content: map[string][]byte{}, Commitments: map[string]record.Commitment{},
	}
	for name, value := range s.Attrs {
		step.Attrs[name] = value
	}
	for role, text := range s.Content {
		step.Content[role] = []byte(text)
	}
	for role, c := range s.Commitments {
		if c.Hash == (format.Hash{}) || c.Salt == (format.Hash{}) {
			return step, fmt.Errorf("the commitment to %.40q needs a hash and a random salt", role)
		}
		step.Commitments[role] = record.Commitment{Hash: c.Hash, Salt: c.Salt}
	}
	return step, nil
}

func addSteps(r *request) error {
	run, runErr := r.run()
	in, err := decode[api.Steps](r)
	if err := cmp.Or(runErr, err); err != nil {
		return err
	}
	ctx, steps, err := r.steps(in)
	if err != nil {
		return err
	}
	receipts, err := run.Add(ctx, steps...)
	return r.recorded(run, receipts, err)
}

func sealRun(r *request) error {
	run, runErr := r.run()
	in, err := decode[api.Seal](r)
	if err := cmp.Or(runErr, err); err != nil {
		return err
	}
	receipt, err := run.Seal(r.writer(nil), in.End)
	return r.recorded(nil, []record.Receipt{receipt}, err)
}

func recordSteps(r *request) error {
	in, err := decode[api.Record](r)
	if err != nil {
		return err
	}
	ctx, steps, err := r.steps(in.Steps)
	if err != nil {
		return err
	}
	return r.recorded(r.ledger.Record(ctx, r.tenant(), record.RunOptions(in.RunOptions), steps...))
}

func observe(r *request) error {
	in, err := decode[api.Observation](r)
	if err != nil {
		return err
	}
	ctx, steps, err := r.steps(in.Steps)
	if err != nil {
		return err
	}
	seen := record.Observation{Steps: steps, Start: in.Start, End: in.End, Failed: in.Failed}
	if err := r.ledger.Observe(ctx, r.tenant(), record.RunOptions(in.RunOptions), seen); err != nil {
		return err
	}
	return r.reply(struct{}{})
}

func transition(r *request) error {
	in, err := decode[api.Change](r)
	if err != nil {
		return err
	}
	made, err := r.ledger.Transition(r.writer(nil), r.tenant(), record.Change(in))
	if err != nil {
		return err
	}
	return r.reply(made)
}

// hookPayload answers with the empty object, which to a client decides nothing.
func hookPayload(r *request) error {
	client, known := source.InstallableNamed(r.PathValue("client"))
	if !known {
		choices := strings.Join(source.InstallableNames(), " or ")
		return errkind.NotFound.Mark(fmt.Errorf("%.40q is not a client with hooks: use %s", r.PathValue("client"), choices))
	}
	payload := hook.Read(bytes.NewReader(r.body), func(bool) {})
	if errors.Is(payload.Fault, hook.ErrEmpty) {
		return missing("payload")
	}
	opts, seen := ingest.Observation(payload.Observation(client.Hook), "", "")
	if err := r.ledger.Observe(r.writer(nil), r.tenant(), opts, seen); err != nil {
		return err
	}
	if payload.Fault != nil {
		return errkind.Invalid.Mark(fmt.Errorf("%w; it stands in the ledger as unparsed_payload", payload.Fault))
	}
	return r.reply(struct{}{})
}
