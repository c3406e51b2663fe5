package kms

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"hash/crc32"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/cenkalti/backoff/v5"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/deedlog/deedlog/internal/format"
)

type googleKey struct {
	client     *kms.KeyManagementClient
	host, name string
}

var googleURI = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:([^/]+)/)?(projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/[^/]+)` +
		`/(?:cryptoKeyVersions|versions)/(\d+)$`)
})

func openGoogle(ctx context.Context, rest string) (service, error) {
	m := googleURI().FindStringSubmatch(rest)
	if m == nil {
		return nil, errors.New("write it with its version, as gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K/cryptoKeyVersions/N")
	}
	var options []option.ClientOption
	if m[1] != "" {
		options = append(options, option.WithEndpoint("https://"+m[1]))
	}
	client, err := kms.NewKeyManagementRESTClient(ctx, options...)
	return googleKey{client, m[1], m[2] + "/cryptoKeyVersions/" + m[3]}, err
}

var errGarbled = errors.New("the request or its answer was garbled on the way")

// retrying stands in for the SDK's retries, which leave out quota errors and have no end.
func retrying[T any](ctx context.Context, call func(gax.CallOption) (T, error)) (T, error) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 250*time.Millisecond, maxBackoff
	return backoff.Retry(ctx, func() (T, error) {
		v, err := call(gax.WithRetry(func() gax.Retryer { return nil }))
		if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code != http.StatusTooManyRequests && refusal.Code < 500 {
			err = backoff.Permanent(err)
		}
		return v, err
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(attempts))
}

func checksum(b []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli))))
}

// describe needs no checksum, since the key is tried before it is kept.
func (k googleKey) describe(ctx context.Context) (format.PublicKey, string, error) {
	get := func(as kmspb.PublicKey_PublicKeyFormat) (*kmspb.PublicKey, error) {
		return retrying(ctx, func(o gax.CallOption) (*kmspb.PublicKey, error) {
			return k.client.GetPublicKey(ctx, &kmspb.GetPublicKeyRequest{Name: k.name, PublicKeyFormat: as}, o)
		})
	}
	uri := "gcpkms://" + strings.TrimPrefix(k.host+"/"+k.name, "/")
	out, err := get(kmspb.PublicKey_PUBLIC_KEY_FORMAT_UNSPECIFIED)
	// A post-quantum key has no default form, and a signer's role may not ask for the algorithm.
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && refusal.Code == http.StatusBadRequest {
		if out, err := get(kmspb.PublicKey_NIST_PQC); err == nil {
			size := strings.TrimPrefix(out.GetAlgorithm().String(), "PQ_SIGN_ML_DSA_")
			key, _ := format.ParsePublicKey("ml-dsa-" + size + ":" + base64.StdEncoding.EncodeToString(out.GetPublicKey().GetData()))
			return key, uri, nil
		}
	}
	if block, _ := pem.Decode([]byte(out.GetPem())); block != nil {
		return fromSPKI(block.Bytes), uri, err
	}
	return format.PublicKey{}, uri, err
}

func (k googleKey) sign(ctx context.Context, algorithm string, message []byte) ([]byte, error) {
	in := &kmspb.AsymmetricSignRequest{Name: k.name}
	if algorithm == format.ECDSAP256 {
		digest := sha256.Sum256(message)
		in.Digest = &kmspb.Digest{Digest: &kmspb.Digest_Sha256{Sha256: digest[:]}}
		in.DigestCrc32C = checksum(digest[:])
	} else {
		in.Data = message
		in.DataCrc32C = checksum(message)
	}
	return retrying(ctx, func(o gax.CallOption) ([]byte, error) {
		out, err := k.client.AsymmetricSign(ctx, in, o)
		if err != nil {
			return nil, err
		}
		// The key's name is not compared: the answer may give the project's number, and the signature shows the key.
		requestIntact := out.GetVerifiedDigestCrc32C() || out.GetVerifiedDataCrc32C()
		answerIntact := out.GetSignatureCrc32C().GetValue() == checksum(out.GetSignature()).GetValue()
		if !requestIntact || !answerIntact {
			return nil, errGarbled
		}
		return out.GetSignature(), nil
	})
}

func (k googleKey) close() { k.client.Close() }
