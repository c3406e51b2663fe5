package server

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/hook"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

func (r *request) recorded(run uint64, receipts []record.Receipt, err error) error {
	if err != nil {
		return err
	}
	out := api.Recorded{Run: run}
	for _, receipt := range receipts {
		out.Receipts = append(out.Receipts, api.Receipt{Seq: receipt.Seq, Hash: receipt.Hash})
	}
	return r.reply(out)
}

func missing(what string) error {
	return errkind.Invalid.Errorf("the request has no %s", what)
}

func appendEvents(r *request) error {
	in, err := decode[api.Events](r)
	if err != nil {
		return err
	}
	if err := r.admit(len(in.Events), "events"); err != nil {
		return err
	}
	if in.Events == nil {
		return missing(`"events"`)
	}
	events := make([]record.Event, len(in.Events))
	for i, e := range in.Events {
		events[i] = e.Native()
	}
	receipts, err := r.writer().Append(r.ctx, events...)
	return r.recorded(0, receipts, err)
}

func openRun(r *request) error {
	in, err := decode[api.RunOptions](r)
	if err != nil {
		return err
	}
	run, err := r.writer().OpenRun(r.ctx, record.RunOptions(in))
	return r.recorded(run, nil, err)
}

// steps returns a request's steps, and the tenant that writes them.
func (r *request) steps(in api.Steps) (*ledger.Tenant, []record.Step, error) {
	if err := r.admit(len(in.Steps), "steps"); err != nil {
		return nil, nil, err
	}
	if in.Steps == nil {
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
		step, err := nativeStep(s)
		if err != nil {
			return nil, nil, errkind.Invalid.Errorf("step %d: %w", i+1, err)
		}
		if late {
			step.Attrs["late"] = true
		}
		steps[i] = step
	}
	write := r.writeRequest()
	_, write.OnlyCommandsEncrypted = api.ParseVault(in.Vault)
	// What comes late cannot be encrypted again, and is taken as it is.
	if in.Vault != nil && !late {
		hasCommand := slices.ContainsFunc(steps, vault.HasCommand)
		setting, isCurrent, err := r.vaultFor(in.Vault, hasCommand || write.OnlyCommandsEncrypted)
		if err != nil {
			return nil, nil, err
		}
		write.Vault = &setting
		if !isCurrent {
			write.Refusal = errVaultChanged
		}
	}
	return r.tenant.For(write), steps, nil
}

func nativeStep(s api.Step) (record.Step, error) {
	step := record.Step{
		Kind: record.Kind(s.Kind), Time: s.Time, Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: s.User,
		Encrypted: s.Encrypted, Final: s.Final, Key: s.Key, Covers: s.Covers, CommandDigest: s.CommandDigest,
		Attrs: map[string]any{}, Content: map[string][]byte{}, Commitments: map[string]record.Commitment{},
	}
	for _, digest := range s.CdDigests {
		step.CdDigests = append(step.CdDigests, digest)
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
	run, err := r.run()
	if err != nil {
		return err
	}
	in, err := decode[api.Steps](r)
	if err != nil {
		return err
	}
	writer, steps, err := r.steps(in)
	if err != nil {
		return err
	}
	receipts, err := writer.Add(r.ctx, run, steps...)
	return r.recorded(run, receipts, err)
}

func sealRun(r *request) error {
	run, err := r.run()
	if err != nil {
		return err
	}
	in, err := decode[api.Seal](r)
	if err != nil {
		return err
	}
	receipt, err := r.writer().Seal(r.ctx, run, in.End)
	return r.recorded(0, []record.Receipt{receipt}, err)
}

func recordSteps(r *request) error {
	in, err := decode[api.Record](r)
	if err != nil {
		return err
	}
	writer, steps, err := r.steps(in.Steps)
	if err != nil {
		return err
	}
	return r.recorded(writer.Record(r.ctx, record.RunOptions(in.RunOptions), steps...))
}

func observe(r *request) error {
	in, err := decode[api.Observation](r)
	if err != nil {
		return err
	}
	writer, steps, err := r.steps(in.Steps)
	if err != nil {
		return err
	}
	seen := record.Observation{Steps: steps, Start: in.Start, End: in.End, Failed: in.Failed}
	if err := writer.Observe(r.ctx, record.RunOptions(in.RunOptions), seen); err != nil {
		return err
	}
	return r.reply(struct{}{})
}

func transition(r *request) error {
	in, err := decode[api.Change](r)
	if err != nil {
		return err
	}
	made, err := r.writer().Transition(r.ctx, record.Change(in))
	if err != nil {
		return err
	}
	return r.reply(made)
}

// hookPayload answers with the empty object, which to a client decides nothing.
func hookPayload(r *request) error {
	client, known := source.Named(r.PathValue("client"))
	if !known {
		choices := strings.Join(source.ClientNames(), ", ")
		return errkind.NotFound.Errorf("%.40q is not a client with hooks: use one of %s", r.PathValue("client"), choices)
	}
	payload := hook.Read(bytes.NewReader(r.body), func(bool) {})
	if errors.Is(payload.Fault, hook.ErrEmpty) {
		return missing("payload")
	}
	opts, seen := ingest.Observation(payload.Observation(client.Hook), "", "")
	if err := r.writer().Observe(r.ctx, opts, seen); err != nil {
		return err
	}
	if payload.Fault != nil {
		return errkind.Invalid.Errorf("%w; it stands in the ledger as unparsed_payload", payload.Fault)
	}
	return r.reply(struct{}{})
}
