package e2e

import (
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func awsAt(url string) aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("test", "testsecret", "")}
}

// motoKey makes a key, and returns its ARN.
func motoKey(t *testing.T, moto string, spec types.KeySpec) *string {
	return Must(kms.NewFromConfig(awsAt(moto)).CreateKey(t.Context(), &kms.CreateKeyInput{KeySpec: spec, KeyUsage: types.KeyUsageTypeSignVerify})).KeyMetadata.Arn
}

// addKey adds a key, requires that it signs evidence, and returns what the ledger says of it.
func (h host) addKey(verb, uri, algorithm string) (key deedlog.KeyInfo) {
	h.T.Helper()
	h.Says(0, "It requires this key", "keys", verb, "checkpoint", uri)
	keys := strings.Split(strings.TrimSpace(h.OK("keys", "list", "--json")), "\n")
	OK(h.T, format.DecodeMeta([]byte(keys[len(keys)-1]), &key))
	Equal(h.T, key.Required && strings.HasPrefix(key.ID, algorithm+":"), true, "the key "+key.ID+" is required")
	proof := h.verdict("verified", h.Save(h.OK("prove", "1")), h.trust())
	Has(h.T, strings.Join(proof.Event.CoverKeys, " "), key.ID)
	return key
}

func TestAWSKMSOnMoto(t *testing.T) {
	t.Parallel()
	moto := services.Moto(t)
	h, client := newLedger(t, "AWS_ENDPOINT_URL="+moto), kms.NewFromConfig(awsAt(moto))
	first, second := motoKey(t, moto, types.KeySpecEccNistP256), motoKey(t, moto, types.KeySpecEccNistP256)
	Must(client.CreateAlias(t.Context(), &kms.CreateAliasInput{AliasName: new("alias/ledger"), TargetKeyId: first}))
	Has(t, h.addKey("add", "awskms:///alias/ledger", format.ECDSAP256).URI, path.Base(*first))
	h.OK("keys", "add", "checkpoint", "ecdsa-p256") // one in a file is another matter
	h.OK("keys", "rotate")
	old, oldTrust := h.export(), h.trust()

	replaced := h.addKey("replace", "awskms:///"+*second, format.ECDSAP256)
	h.verdict("not-established requirement-unmet", old, h.trust())
	h.verdict("not-established requirement-unmet", h.export(), oldTrust)
	h.Says(1, "every service has P-256", "keys", "add", "checkpoint", "awskms:///"+*motoKey(t, moto, types.KeySpecEccNistP384))
	h.Says(1, "NotFoundException", "keys", "add", "checkpoint", "awskms:///alias/absent")
	h.Says(1, "with three slashes", "keys", "add", "checkpoint", "awskms://"+*first)
	h.Says(1, "starts with awskms://", "keys", "add", "checkpoint", "hashivault://key")
	h.Says(2, "only a checkpoint key", "keys", "add", "seal", "awskms:///"+*first)

	// A key that is lost is retired with no service.
	h = h.with("AWS_ENDPOINT_URL=" + services.Down(t))
	h.OK("keys", "retire", "checkpoint", replaced.ID)
	h.verdict("verified", h.export(), h.trust())
	h.OK("check")
}

func TestPKCS11OnSoftHSM(t *testing.T) {
	t.Parallel()
	module, conf := services.SoftHSM(t)
	h := newLedger(t, conf)
	uri := func(path, more string) string { return "pkcs11:" + path + "?module-path=" + module + more }
	pin := "&pin-source=" + h.Save("1234\r\n")
	if out, _ := h.Deedlog("keys", "add", "checkpoint", "pkcs11:").CombinedOutput(); strings.Contains(string(out), "without cgo") {
		t.Skip("this test needs cgo, and so a C compiler")
	}
	h.Says(1, "needs a PIN", "keys", "add", "checkpoint", uri("token=ledger;object=p256", ""))
	h.Says(1, "may not hold the PIN", "keys", "add", "checkpoint", uri("token=ledger;object=p256", "&pin-value=1234"))
	h.Says(1, "0 tokens fit", "keys", "add", "checkpoint", uri("token=other;object=p256", pin))
	h.Says(1, "no public key", "keys", "add", "checkpoint", uri("object=absent", pin))
	h.Says(1, "every service has P-256", "keys", "add", "checkpoint", uri("object=rsa", pin))
	h.with("DEEDLOG_PKCS11_PIN=4321").Says(1, "CKR_PIN_INCORRECT", "keys", "add", "checkpoint", uri("object=p256", ""))
	h.addKey("add", uri("token=ledger;object=p256", pin), format.ECDSAP256)
	h = h.with("DEEDLOG_PKCS11_PIN=1234")
	h.addKey("add", uri("id=%02", ""), format.Ed25519)
	h.verdict("verified", h.export(), h.trust())

	// OpenSC's spy stands for a module that prints.
	spies := Must(filepath.Glob(filepath.Join(module, "../../*/pkcs11-spy.so")))
	if len(spies) == 0 {
		t.Skip("the rest of this test needs OpenSC's pkcs11-spy.so")
	}
	h.with("PKCS11SPY="+module, "PKCS11SPY_OUTPUT=/dev/stdout").addKey("add", "pkcs11:id=%02?module-path="+spies[0], format.Ed25519)
}

func TestTokensThatRefuseAKindOfSession(t *testing.T) {
	t.Parallel()
	softHSM, conf := services.SoftHSM(t)
	h := newLedger(t, conf, "DEEDLOG_PKCS11_PIN=1234")
	if out, _ := h.Deedlog("keys", "add", "checkpoint", "pkcs11:").CombinedOutput(); strings.Contains(string(out), "without cgo") {
		t.Skip("this test needs cgo, and so a C compiler")
	}
	uri := "pkcs11:object=p256?module-path=" + services.ChoosyToken(t, softHSM)
	const likeCloudHSM, writeProtected = "REFUSE_READ_ONLY=1", "REFUSE_READ_WRITE=1"
	h.clone().with(likeCloudHSM).addKey("add", uri, format.ECDSAP256)
	h.clone().with(writeProtected).addKey("add", uri, format.ECDSAP256)
	h.with(likeCloudHSM, writeProtected).Says(1,
		"CKR_FUNCTION_FAILED) nor a read-write one (pkcs11: 0xE2: CKR_TOKEN_WRITE_PROTECTED)", "keys", "add", "checkpoint", uri)
}

func TestTheMakersSDKsAgainstFakes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ maker, algorithm, pinned string }{
		{"aws", format.Ed25519, ":key/1234"}, {"aws", "ml-dsa-65", ""},
		{"google", format.ECDSAP256, "/cryptoKeyVersions/1"}, {"google", format.Ed25519, ""}, {"google", "ml-dsa-65", ""},
		{"azure", format.ECDSAP256, "/ledger/v7"},
	} {
		t.Run(c.maker+"-"+c.algorithm, func(t *testing.T) {
			t.Parallel()
			service, uri, env := newFake(t, c.maker, c.algorithm)
			h := newLedger(t, env...)
			Has(t, h.addKey("add", uri, c.algorithm).URI, c.pinned)
			if c.pinned == "" {
				return
			}
			service.throttle.Store(2)
			service.garble.Store(1)
			early := h.export()
			Equal(t, service.throttle.Load() < 0, true, "it was tried again")
			h.verdict("verified", early, h.trust())

			signed := h.count(format.ActionCheckpoint)
			h.record("more")
			service.denied.Store(true)
			h.Says(1, "No checkpoint is signed until it does", "checkpoint")
			h.verdict("verified", h.export("--to-seq", "1"), h.trust()) // what is covered can still be handed over
			service.denied.Store(false)
			key := service.key.Load()
			service.replaceKey()
			h.Says(1, "returned a signature that is not by the key", "checkpoint")
			Equal(t, h.count(format.ActionCheckpoint), signed, "the checkpoints")
			service.key.Store(key)
			h.verdict("verified", h.export(), h.trust())
		})
	}
}

func TestAKMSThatHangsBlocksNoAppend(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			service, uri, env := newFake(t, "aws", format.ECDSAP256)
			if store == "postgres" {
				env = append(env, "DEEDLOG_DB="+NewPostgres(t, "fsync=off").Empty())
			}
			h := newLedger(t, env...)
			h.OK("keys", "add", "checkpoint", uri)
			stalled := make(chan struct{})
			service.stalled.Store(&stalled)
			checkpoint := h.Deedlog("checkpoint")
			OK(t, checkpoint.Start())
			<-stalled
			h.record("meanwhile", "meanwhile")
			service.stalled.Store(nil)
			close(stalled)
			OK(t, checkpoint.Wait())
			Equal(t, h.verdict("verified", h.export(), h.trust()).Ranges["default"].ToSeq, 4, "the events")
		})
	}
}

func TestASessionEndsWithoutTheKMS(t *testing.T) {
	t.Parallel()
	service, uri, env := newFake(t, "aws", format.ECDSAP256)
	h := newLedger(t, env...)
	h.OK("keys", "add", "checkpoint", uri)
	h.OK("checkpoint")
	h.OK("hook", "install", "claude")
	h.Says(0, ":key/1234 signs", "doctor", "claude")
	const sealed = "is recorded and sealed, but it has no checkpoint"
	end := func(session, cause string) {
		t.Helper()
		for code, event := range []string{"UserPromptSubmit", "SessionEnd"} {
			stderr := h.Exits(code, h.hook(session, event)).Stderr
			if code == 1 {
				Has(t, stderr, sealed)
				Has(t, stderr, cause)
			}
		}
	}

	service.denied.Store(true)
	end("refused", "did not sign")
	h.Says(0, "No checkpoint is signed until it does", "doctor", "claude")
	h.OK("session", "create", "stopped")
	h.OK("session", "launch", "stopped")
	h.Says(1, sealed, "session", "stop", "stopped")
	service.denied.Store(false)

	stalled := make(chan struct{})
	service.stalled.Store(&stalled)
	checkpoint := h.Deedlog("checkpoint")
	OK(t, checkpoint.Start())
	<-stalled
	h.verdict("verified", h.Save(h.OK("prove", "1")), h.trust())
	end("behind another", "waits for a KMS")
	service.stalled.Store(nil)
	close(stalled)
	OK(t, checkpoint.Wait())
	Equal(t, h.verdict("verified", h.export(), h.trust()).Ranges["default"].SealedRuns, 2, "the sealed runs")
}

func TestWithoutTheHelper(t *testing.T) {
	t.Parallel()
	h := newLedger(t)
	alone := h.Install("deedlog")
	stderr := h.Exits(1, h.with("PATH=").Command(alone, "keys", "add", "checkpoint", "awskms:///alias/a")).Stderr
	Has(t, stderr, "deedlog-cloud is neither beside this one nor on the PATH")
	stderr = h.Exits(2, h.Command("deedlog-cloud", "deedlog.cloud.v0")).Stderr
	Has(t, stderr, "Install the two together")
}
