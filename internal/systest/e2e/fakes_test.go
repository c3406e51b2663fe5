package e2e

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/kms/apiv1/kmspb"
	"filippo.io/mldsa"
	"filippo.io/mldsa/x509"
	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A fake is a key service with one key, written from its maker's API reference.
type fake struct {
	t         *testing.T
	algorithm string
	key       atomic.Pointer[crypto.Signer]
	host      string
	// throttle is how many signatures to refuse next, and garble how many to spoil.
	throttle, garble atomic.Int32
	denied           atomic.Bool
	stalled          atomic.Pointer[chan struct{}] // is sent to by a signature that then waits for it
}

func (f *fake) replaceKey()           { f.key.Store(new(Must(format.GenerateKey(f.algorithm)).(crypto.Signer))) }
func (f *fake) signer() crypto.Signer { return *f.key.Load() }
func (f *fake) spki() []byte          { return Must(x509.MarshalPKIXPublicKey(f.signer().Public())) }

// refuses returns the status with which to refuse a signature, or 0.
func (f *fake) refuses() int {
	if stalled := f.stalled.Load(); stalled != nil {
		*stalled <- struct{}{}
		<-*stalled
	}
	switch {
	case f.denied.Load():
		return http.StatusForbidden
	case f.throttle.Add(-1) >= 0:
		return http.StatusTooManyRequests
	}
	return 0
}

type object = map[string]any

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, v)
}

// newFake starts one, and returns the URI of its key and the environment of a client.
func newFake(t *testing.T, maker, algorithm string) (f *fake, uri string, env []string) {
	f = &fake{t: t, algorithm: algorithm}
	f.replaceKey()
	server := httptest.NewUnstartedServer(map[string]http.HandlerFunc{"aws": f.aws, "google": f.google, "azure": f.azure}[maker])
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	files := testhost.New(t)
	f.host = server.Listener.Addr().String()
	env = []string{"SSL_CERT_FILE=" + files.Save(asPEM("CERTIFICATE", server.Certificate().Raw))}
	switch maker {
	case "google":
		key := Must(rsa.GenerateKey(rand.Reader, 2048))
		account := Must(json.Marshal(object{
			"type":         "service_account",
			"client_email": "ledger@p.example",
			"private_key":  asPEM("PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(key))),
			"token_uri":    server.URL + "/token",
		}))
		env = append(env, "GOOGLE_APPLICATION_CREDENTIALS="+files.Save(string(account)))
		return f, "gcpkms://" + f.host + "/" + googleKey + "/versions/1", env
	case "azure":
		return f, "azurekms://" + f.host + "/ledger", append(env,
			"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential",
			"IDENTITY_ENDPOINT="+server.URL+"/identity",
			"IDENTITY_HEADER=secret",
		)
	}
	return f, "awskms://" + f.host + "/alias/ledger", env
}

func (f *fake) aws(w http.ResponseWriter, r *http.Request) {
	const arn = "arn:aws:kms:eu-west-1:111122223333:key/1234"
	var in struct {
		MessageType, SigningAlgorithm string
		Message                       []byte
		KeyID                         string `json:"KeyId"`
	}
	OK(f.t, json.UnmarshalRead(r.Body, &in))
	if r.Header.Get("X-Amz-Target") == "TrentService.GetPublicKey" {
		reply(w, http.StatusOK, object{"KeyId": arn, "PublicKey": f.spki()})
		return
	}
	want := map[string]string{
		format.Ed25519:   "ED25519_SHA_512",
		format.ECDSAP256: "ECDSA_SHA_256",
		"ml-dsa-65":      "ML_DSA_SHAKE_256",
	}[f.algorithm]
	isSignedForRegion := strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/kms/")
	status := f.refuses()
	switch {
	case status == http.StatusTooManyRequests:
		reply(w, http.StatusBadRequest, map[string]string{"__type": "ThrottlingException"})
	case status != 0:
		reply(w, http.StatusBadRequest, map[string]string{"__type": "DisabledException"})
	case in.KeyID != arn || in.MessageType != "RAW" || in.SigningAlgorithm != want || !isSignedForRegion:
		reply(w, http.StatusBadRequest, map[string]string{"__type": "InvalidKeyUsageException"})
	default:
		reply(w, http.StatusOK, object{"KeyId": arn, "Signature": format.NewSigner(f.signer()).Sign(in.Message)})
	}
}

const googleKey = "projects/p/locations/global/keyRings/r/cryptoKeys/ledger"

func (f *fake) google(w http.ResponseWriter, r *http.Request) {
	const name = googleKey + "/cryptoKeyVersions/1"
	refuse := func(status int) {
		reply(w, status, object{"error": object{"code": status, "message": "refused"}})
	}
	crc := func(b []byte) int64 { return int64(crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli))) }
	postQuantum, _ := f.signer().Public().(*mldsa.PublicKey)
	switch route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/v1/"+name); {
	case r.URL.Path == "/token":
		reply(w, http.StatusOK, object{"access_token": "token", "token_type": "Bearer", "expires_in": 3600})
	case !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "):
		refuse(http.StatusUnauthorized)
	case route == "GET /publicKey" && postQuantum == nil:
		reply(w, http.StatusOK, object{"name": name, "pem": asPEM("PUBLIC KEY", f.spki())})
	case route == "GET /publicKey" && slices.Contains([]string{"3", "NIST_PQC"}, r.URL.Query().Get("publicKeyFormat")):
		reply(w, http.StatusOK, object{"name": name, "algorithm": "PQ_SIGN_ML_DSA_65", "publicKey": object{"data": postQuantum.Bytes()}})
	case route != "POST :asymmetricSign":
		refuse(http.StatusBadRequest)
	default:
		in := new(kmspb.AsymmetricSignRequest)
		OK(f.t, protojson.Unmarshal(Must(io.ReadAll(r.Body)), in))
		if status := f.refuses(); status != 0 {
			refuse(status)
			return
		}
		out := &kmspb.AsymmetricSignResponse{Name: name}
		if key, ok := f.signer().(*ecdsa.PrivateKey); ok {
			digest := in.GetDigest().GetSha256()
			out.Signature = Must(ecdsa.SignASN1(rand.Reader, key, digest))
			out.VerifiedDigestCrc32C = in.GetDigestCrc32C().GetValue() == crc(digest)
		} else {
			out.Signature = format.NewSigner(f.signer()).Sign(in.GetData())
			out.VerifiedDataCrc32C = in.GetDataCrc32C().GetValue() == crc(in.GetData())
		}
		out.SignatureCrc32C = wrapperspb.Int64(crc(out.Signature))
		if f.garble.Add(-1) >= 0 {
			out.Signature[9] ^= 1
		}
		_, _ = w.Write(Must(protojson.Marshal(out)))
	}
}

func (f *fake) azure(w http.ResponseWriter, r *http.Request) {
	key, encode := f.signer().(*ecdsa.PrivateKey), base64.RawURLEncoding.EncodeToString
	kid := "https://" + f.host + "/keys/ledger/v7"
	switch route := r.Method + " " + strings.TrimSuffix(r.URL.Path, "/"); {
	case route == "GET /identity" && r.Header.Get("X-Identity-Header") == "secret":
		expiry := time.Now().Add(time.Hour).Unix()
		reply(w, http.StatusOK, object{"access_token": "token", "expires_on": fmt.Sprint(expiry), "token_type": "Bearer"})
	case r.Header.Get("Authorization") != "Bearer token":
		// The SDK wants the vault's host to lie under the resource's.
		resource := strings.TrimPrefix(f.host, "127.")
		w.Header().Set("WWW-Authenticate", `Bearer authorization="https://`+f.host+`/tenant", resource="https://`+resource+`"`)
		w.WriteHeader(http.StatusUnauthorized)
	case route == "GET /keys/ledger":
		point := Must(key.PublicKey.Bytes())
		public := object{"kid": kid, "kty": "EC-HSM", "crv": "P-256", "x": encode(point[1:33]), "y": encode(point[33:])}
		reply(w, http.StatusOK, object{"key": public})
	case route != "POST /keys/ledger/v7/sign":
		reply(w, http.StatusNotFound, object{"error": map[string]string{"code": "KeyNotFound"}})
	default:
		var in map[string]string
		OK(f.t, json.UnmarshalRead(r.Body, &in))
		if status := f.refuses(); status != 0 || in["alg"] != "ES256" {
			w.Header().Set("Retry-After", "1")
			reply(w, max(status, http.StatusBadRequest), object{"error": map[string]string{"code": "Refused"}})
			return
		}
		sigR, sigS, err := ecdsa.Sign(rand.Reader, key, Must(base64.RawURLEncoding.DecodeString(in["value"])))
		OK(f.t, err)
		signature := slices.Concat(sigR.FillBytes(make([]byte, 32)), sigS.FillBytes(make([]byte, 32)))
		reply(w, http.StatusOK, object{"kid": kid, "value": encode(signature)})
	}
}
