package e2e

import (
	"path/filepath"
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
	honest.ok("keys", "add", "checkpoint", uri)
	withKMS := honest.trust()

	lite, liteKey := services.Litewitness(t, strings.TrimSpace(honest.ok("keys", "log")))
	ours, _ := auditor.start("witness", "serve", "--listen", "127.0.0.1:0", "--state", "witness", "--name", "auditor.example", "--trust", withKMS)
	chain := []string{"--evm", anvil, "--evm-key", honest.save(services.AnvilKeys[0])}
	honest.ok(append([]string{"anchor", "--witness", lite, "--witness-key", liteKey, "--witness", ours[0], "--witness-key", ours[1]}, chain...)...)
	withAll := honest.trust()
	thief, operator := honest.clone().with("AWS_ENDPOINT_URL="+services.Down(t), "AWS_MAX_ATTEMPTS=1"), honest.clone()

	honest.record("database.drop")
	honest.ok(append([]string{"anchor"}, chain...)...)
	saved := auditor.save(honest.ok("checkpoint"))
	finalize(t, anvil)
	onChain := auditor.save(auditor.ok("confirm", "--rpc", anvil, "--trust", withAll))
	for _, outside := range []string{saved, onChain} {
		Equal(t, auditor.verdict("verified", honest.export(), withAll, "--checkpoint", outside).Claims.Completeness, verify.Proven, "the true history")
	}
	honest.ok("publish", filepath.Join(auditor.home, "honest"))
	follow := func(log string) []string {
		return []string{"monitor", "--once", "--trust", withAll, "--state", "followed", "--tiles", log + "/default"}
	}
	auditor.ok(follow("honest")...)

	dropWitnesses := func(h host) {
		h.ok("anchor", "remove", "lite.example")
		h.ok("anchor", "remove", "auditor.example")
	}
	innocent := strings.Fields(strings.Repeat("file.read ", 20))

	// With the key files alone.
	thief.record(innocent...)
	thief.ok("keys", "retire", "checkpoint", uri)
	thief.says(1, "lacks the required key", "anchor")
	dropWitnesses(thief)
	forged := thief.export()
	auditor.verdict("verified", forged, thief.trust())
	auditor.verdict("not-established requirement-unmet", forged, withKMS)

	// With the KMS too.
	operator.record(innocent...)
	operator.says(1, "the witness lite.example did not cosign: it has seen another history", "anchor")
	operator.says(1, "the witness auditor.example did not cosign: it has seen another history", "export", "evidence")
	dropWitnesses(operator)
	operator.says(1, "holds another history", append([]string{"anchor"}, chain...)...)
	Equal(t, operator.count(format.ActionAnchor), 2, "the anchors, which are those from before")
	forged = operator.export()
	auditor.verdict("verified", forged, withKMS)
	auditor.verdict("not-established requirement-unmet", forged, withAll)
	auditor.verdict("failed log-inconsistent", forged, withKMS, "--checkpoint", saved)
	auditor.verdict("failed log-inconsistent", forged, withKMS, "--checkpoint", onChain)
	operator.ok("publish", filepath.Join(auditor.home, "forged"))
	auditor.says(1, "FORK in example/default", follow("forged")...)
	auditor.says(1, "an earlier run found one", follow("honest")...)

	// The contract refuses it by itself, with the best proof that the forger has.
	trust, _, err := format.ParseTrust([]byte(honest.ok("trust")))
	OK(t, err)
	contract := Must(Must(evm.Dial(t.Context(), Must(outbound.New(anvil, 0)))).Open(t.Context(), trust.Contracts[0].Address, evm.Latest))
	note, account := operator.ok("checkpoint"), Must(evm.ParseAccount([]byte(services.AnvilKeys[0])))
	from := format.Encode(Must(contract.Newest(t.Context(), "example/default")).Size)
	proof := Must(format.ParseProof([]byte(operator.ok("prove", "--from", string(from), "--to", operator.save(note)))))
	account.MaxFee = 1
	_, err = contract.Submit(t.Context(), account, Must(format.ParseNote(note)).Checkpoint, proof.Hashes, nil)
	Refused(t, err, "not consistent with the last anchor")

	// Nor does a contract of the forger's own count.
	operator.ok("anchor", "remove", contract.Address.String())
	operator.ok(append([]string{"anchor"}, chain...)...)
	finalize(t, anvil)
	auditor.says(1, "REFUTED", "confirm", operator.export(), "--rpc", anvil, "--trust", withAll)
}
