package e2e

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

func finalize(t *testing.T, anvil string) { services.RPC(t, anvil, "anvil_mine", 3) }

// Each forger starts from a copy of the host as it was before the event to be hidden, and
// records another in its place. All that they then sign is well formed.
func TestRewritingHistory(t *testing.T) {
	t.Parallel()
	moto, anvil := services.Moto(t), services.Anvil(t)
	honest, auditor := newLedger(t, "AWS_ENDPOINT_URL="+moto), newHost(t)
	uri := "awskms:///" + *motoKey(t, moto, types.KeySpecEccNistP256)
	honest.OK("keys", "add", "checkpoint", uri)
	withKMS := honest.trust()

	lite, liteKey := services.Litewitness(t, strings.TrimSpace(honest.OK("keys", "log")))
	ours, oursKey := auditor.witness("auditor.example", withKMS)
	chain := []string{"--evm", anvil, "--evm-key", honest.Save(services.AnvilKeys[0])}
	honest.OK(append([]string{"anchor", "--witness", lite, "--witness-key", liteKey, "--witness", ours.URL, "--witness-key", oursKey}, chain...)...)
	withAll := honest.trust()
	thief, operator := honest.clone().with("AWS_ENDPOINT_URL="+services.Down(t), "AWS_MAX_ATTEMPTS=1"), honest.clone()

	honest.record("database.drop")
	honest.OK(append([]string{"anchor"}, chain...)...)
	saved := auditor.Save(honest.OK("checkpoint"))
	finalize(t, anvil)
	onChain := auditor.Save(auditor.OK("confirm", "--rpc", anvil, "--trust", withAll))
	for _, outside := range []string{saved, onChain} {
		Equal(t, auditor.verdict("verified", honest.export(), withAll, "--checkpoint", outside).Claims.Completeness, verify.Proven, "the true history")
	}
	honest.OK("publish", auditor.Path("honest"))
	follow := func(log string) []string {
		return []string{"monitor", "--once", "--trust", withAll, "--state", "followed", "--tiles", log + "/default"}
	}
	auditor.OK(follow("honest")...)

	dropWitnesses := func(h host) {
		h.OK("anchor", "remove", "lite.example")
		h.OK("anchor", "remove", "auditor.example")
	}
	innocent := strings.Fields(strings.Repeat("file.read ", 20))

	// With the key files alone.
	thief.record(innocent...)
	thief.OK("keys", "retire", "checkpoint", uri)
	thief.Says(1, "lacks the required key", "anchor")
	dropWitnesses(thief)
	forged := thief.export()
	auditor.verdict("verified", forged, thief.trust())
	auditor.verdict("not-established requirement-unmet", forged, withKMS)

	// With the KMS too.
	operator.record(innocent...)
	operator.Says(1, "the witness lite.example did not cosign: it has seen another history", "anchor")
	operator.Says(1, "the witness auditor.example did not cosign: it has seen another history", "export", "evidence")
	dropWitnesses(operator)
	operator.Says(1, "holds another history", append([]string{"anchor"}, chain...)...)
	Equal(t, operator.count(format.ActionAnchor), 2, "the anchors, which are those from before")
	forged = operator.export()
	auditor.verdict("verified", forged, withKMS)
	auditor.verdict("not-established requirement-unmet", forged, withAll)
	auditor.verdict("failed log-inconsistent", forged, withKMS, "--checkpoint", saved)
	auditor.verdict("failed log-inconsistent", forged, withKMS, "--checkpoint", onChain)
	operator.OK("publish", auditor.Path("forged"))
	auditor.Says(1, "FORK in example/default", follow("forged")...)
	auditor.Says(1, "an earlier run found one", follow("honest")...)

	// The contract refuses it by itself, with the best proof that the forger has.
	trust, _, err := format.ParseTrust([]byte(honest.OK("trust")))
	OK(t, err)
	contract := Must(Must(evm.Dial(t.Context(), Must(outbound.New(anvil, 0)))).Open(t.Context(), trust.Contracts[0].Address, evm.Latest))
	note, account := operator.OK("checkpoint"), Must(evm.ParseAccount([]byte(services.AnvilKeys[0])))
	from := format.Encode(Must(contract.Newest(t.Context(), "example/default")).Size)
	proof := Must(format.ParseProof([]byte(operator.OK("prove", "--from", string(from), "--to", operator.Save(note)))))
	account.MaxFee = 1
	_, err = contract.Submit(t.Context(), account, Must(format.ParseNote(note)).Checkpoint, proof.Hashes, nil)
	Refused(t, err, "not consistent with the last anchor")

	// Nor does a contract of the forger's own count.
	operator.OK("anchor", "remove", contract.Address.String())
	operator.OK(append([]string{"anchor"}, chain...)...)
	finalize(t, anvil)
	auditor.Says(1, "REFUTED", "confirm", operator.export(), "--rpc", anvil, "--trust", withAll)
}
