package deedlog

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func TestEveryAlgorithmSignsAndIsReplaced(t *testing.T) {
	f := newFixture(t)
	var capsules [][]byte
	for _, change := range []func(role, algorithm string) (string, error){
		func(role, algorithm string) (string, error) {
			if role == "checkpoint" && algorithm == format.Ed25519 {
				return Must(f.Keys(ctx))[1].ID, nil
			}
			return f.AddKey(ctx, role, algorithm)
		},
		func(role, algorithm string) (string, error) { return f.ReplaceKey(ctx, role, algorithm) },
	} {
		ids := map[string][]string{}
		for _, role := range []string{"checkpoint", "seal"} {
			for _, algorithm := range []string{"ed25519", "ecdsa-p256", "ml-dsa-44", "ml-dsa-65", "ml-dsa-87"} {
				ids[role] = append(ids[role], Must(change(role, algorithm)))
			}
		}
		capsules = append(capsules, Must(f.sealedRun(RunOptions{}, said("a")).Capsule(ctx, CapsuleOptions{})).File)
		r := f.read(capsules[len(capsules)-1], verify.Options{})
		Equal(t, verdict(r), "verified", "the verdict")
		Equal(t, slices.Equal(r.Run.SealKeys, ids["seal"]) && slices.Equal(r.Event.CoverKeys, ids["checkpoint"]), true, "each key has signed")
		f.verified(ExportOptions{})
	}
	Equal(t, len(Must(filepath.Glob(filepath.Join(f.root, "*", "keys", "*.pem")))), 11, "the private keys that are left")
	Equal(t, f.check(), "verified", "the live ledger")

	r := f.read(capsules[0], verify.Options{})
	Equal(t, verdict(r), "not-established requirement-unmet@3", "the verdict on a capsule under replaced keys")
	Equal(t, verdict(f.read(capsules[0], f.joined(r.Event.CoverSize, f.checkpoint("acme")))), "verified", "its verdict once joined")
}

// withoutLastLine strips a note, in any file, of its last signature.
func withoutLastLine(file, note []byte) []byte {
	last := note[bytes.LastIndex(note, []byte("— ")) : len(note)-1]
	return bytes.ReplaceAll(bytes.ReplaceAll(file, append(last[:len(last):len(last)], `\n`...), nil), append(last[:len(last):len(last)], '\n'), nil)
}

func TestARequiredSignature(t *testing.T) {
	f := newFixture(t)
	run := f.sealedRun(RunOptions{}, said("a"))
	oldTrust, oldArchive, oldCapsule := Must(f.Trust(ctx)), f.newPath(), Must(run.Capsule(ctx, CapsuleOptions{})).File
	lastSeq := Must(f.Export(ctx, oldArchive, ExportOptions{}))[0].ToSeq
	before := f.checkpoint("acme")
	archive := func(opts verify.Options) string {
		opts.Trust = Must(f.Trust(ctx))
		return verdict(Must(verify.Path(ctx, oldArchive, opts)))
	}

	// With no new event, the next checkpoint still has the new key's signature.
	Must(f.AddKey(ctx, "checkpoint", "ml-dsa-65"))
	capsule, note := Must(run.Capsule(ctx, CapsuleOptions{})).File, f.checkpoint("acme")
	Equal(t, verdict(f.read(capsule, verify.Options{})), "verified", "the verdict on a new capsule")
	Equal(t, verdict(f.read(capsule, verify.Options{Trust: oldTrust})), "verified", "its verdict under the old trust file")
	f.verified(ExportOptions{})

	stripped := withoutLastLine(capsule, note)
	Equal(t, len(capsule)-len(stripped) > 4000, true, "the signature is gone")
	Equal(t, verdict(f.read(stripped, verify.Options{})), "not-established requirement-unmet@3", "the verdict on a stripped capsule")

	Equal(t, verdict(f.read(oldCapsule, verify.Options{})), "not-established requirement-unmet@3", "the verdict on the old capsule")
	Equal(t, strings.HasPrefix(archive(verify.Options{}), "not-established requirement-unmet"), true, "the old archive's want")
	f.append("acme", 5)
	later := f.checkpoint("acme")
	Equal(t, verdict(f.read(oldCapsule, f.joined(3, later))), "verified", "the old capsule, joined")
	Equal(t, archive(f.joined(lastSeq, later)), "verified", "the old archive, joined")

	Equal(t, verdict(f.read(oldCapsule, f.joined(3, withoutLastLine(later, later)))), "not-established requirement-unmet@3", "the old capsule, joined to a stripped checkpoint")
	Equal(t, verdict(f.read(oldCapsule, verify.Options{Checkpoints: [][]byte{later}})), "not-established checkpoint-unjoined@"+format.Ranges{{sizeOf(later), sizeOf(later)}}.String()+" requirement-unmet@3", "the old capsule, not joined")
	Equal(t, strings.Contains(Must(run.Capsule(ctx, CapsuleOptions{Checkpoint: before})).Warnings[0], "now requires"), true, "the warning for an old checkpoint")

	// A signed checkpoint from before the seal says nothing of it.
	newer := f.sealedRun(RunOptions{}, said("b"))
	capsule, note = Must(newer.Capsule(ctx, CapsuleOptions{})).File, f.checkpoint("acme")
	opts := verify.Options{Checkpoints: [][]byte{later}, Proofs: [][]byte{Must(f.ProveConsistency(ctx, "acme", sizeOf(later), sizeOf(note))).File}}
	Equal(t, f.read(withoutLastLine(capsule, note), opts).Verdict, verify.NotEstablished, "the verdict with an earlier signed checkpoint")

	Must(f.RetireKey(ctx, "checkpoint", "ml-dsa-65"))
	Equal(t, verdict(f.read(oldCapsule, verify.Options{})), "verified", "the old capsule, once the key is retired")
}

func TestKeyChangesThatAreRefused(t *testing.T) {
	f := newFixture(t)
	before := Must(f.Trust(ctx))
	errOf := func(_ string, err error) error { return err }
	Refused(t, hinted(errOf(f.AddKey(ctx, "event", "ed25519"))), "keys rotate")
	Refused(t, errOf(f.AddKey(ctx, "seal", "rsa")), "not a key algorithm")
	Refused(t, errOf(f.AddKey(ctx, "checkpoint", "ed25519")), "already uses")
	Refused(t, errOf(f.ReplaceKey(ctx, "seal", "ml-dsa-44")), "uses no ml-dsa-44 seal key")
	Refused(t, errOf(f.RetireKey(ctx, "checkpoint", "ed25519")), "replaced and not retired")
	Equal(t, string(Must(f.Trust(ctx))), string(before), "the trust file")
}

func TestAThiefsHistoryIsNotEstablishedOnceTheKeysAreRevoked(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	f.append("ended", 1)
	f.recover(RecoverOptions{Retire: map[string]string{"ended": "next"}})
	honest, old := f.export(ExportOptions{Tenants: []string{"acme"}}), f.checkpoint("acme")
	stolen, restore := Must(f.Keys(ctx)), f.backUpAll()
	f.append("acme", 1)
	forged := f.export(ExportOptions{Tenants: []string{"acme"}})
	restore()
	f.append("acme", 5)
	OK(t, f.RotateKey(ctx))
	Must(f.ReplaceKey(ctx, "checkpoint", "ed25519"))
	Equal(t, f.verdictOn(forged), "verified", "the thief's history while the keys are only retired")

	OK(t, f.RevokeKeys(ctx, stolen[0].ID, stolen[1].ID))
	Equal(t, f.verdictOn(forged), "not-established key-revoked@4", "the thief's history")
	Equal(t, f.verdictOn(honest), "not-established key-revoked@2", "an earlier export alone")
	opts := f.joined(2, f.checkpoint("acme"))
	opts.Trust = Must(f.Trust(ctx))
	opts.Period = "2026-05"
	Equal(t, verdict(Must(verify.Path(ctx, honest, opts))), "verified", "an earlier export with a new checkpoint")
	f.verified(ExportOptions{Tenants: []string{"acme", "ended"}})
	proof := Must(f.ProveEvent(ctx, "acme", 1, ProveOptions{Checkpoint: old}))
	Equal(t, strings.Contains(proof.Warnings[0], "now revokes"), true, proof.Warnings[0])
	_, err := f.Recover(ctx, RecoverOptions{Archives: []string{forged}})
	Refused(t, err, "rests on a revoked key")
}

func TestRevokingAllKeysLeavesAThiefNone(t *testing.T) {
	f := newFixture(t)
	Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44"))
	Must(f.AddKey(ctx, "seal", "ecdsa-p256"))
	f.append("acme", 2)
	stolen := f.export(ExportOptions{})
	Equal(t, len(Must(f.RevokeAllKeys(ctx))), 4, "the revoked keys")
	Equal(t, strings.Contains(f.verdictOn(stolen), "key-revoked"), true, f.verdictOn(stolen))
	Equal(t, len(Must(f.RevokeAllKeys(ctx))), 4, "the keys that a second theft revokes")
	f.sealedRun(RunOptions{}, said("a"))
	f.holds()
}
