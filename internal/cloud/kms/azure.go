package kms

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"

	"github.com/deedlog/deedlog/internal/format"
)

type azureKey struct {
	client              *azkeys.Client
	host, name, version string
}

var azureURI = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^/]+)/(?:keys/)?([^/]+)(?:/([^/]+))?/?$`) })

func openAzure(rest string) (service, error) {
	m := azureURI().FindStringSubmatch(rest)
	if m == nil {
		return nil, errors.New("write it as azurekms://VAULT.vault.azure.net/KEY, with or without /VERSION")
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	// The SDK gives up at once if Retry-After asks for more than MaxRetryDelay.
	client, err := azkeys.NewClient("https://"+m[1], credential, &azkeys.ClientOptions{ClientOptions: azcore.ClientOptions{
		Retry: policy.RetryOptions{MaxRetries: attempts - 1, RetryDelay: 250 * time.Millisecond, MaxRetryDelay: 20 * time.Second},
	}})
	return azureKey{client, m[1], m[2], m[3]}, err
}

func (k azureKey) describe(ctx context.Context) (format.PublicKey, string, error) {
	out, err := k.client.GetKey(ctx, k.name, k.version, nil)
	if err != nil {
		return format.PublicKey{}, "", brief(err)
	}
	jwk := out.Key
	if jwk == nil || jwk.KID == nil || jwk.Crv == nil || *jwk.Crv != azkeys.CurveNameP256 || max(len(jwk.X), len(jwk.Y)) > 32 {
		return format.PublicKey{}, "", nil
	}
	pad := func(coordinate []byte) []byte { return append(make([]byte, 32-len(coordinate)), coordinate...) }
	point := slices.Concat([]byte{4}, pad(jwk.X), pad(jwk.Y))
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err != nil {
		return format.PublicKey{}, "", err
	}
	return format.NewPublicKey(key), "azurekms://" + k.host + "/" + k.name + "/" + jwk.KID.Version(), nil
}

func (k azureKey) sign(ctx context.Context, _ string, message []byte) ([]byte, error) {
	digest := sha256.Sum256(message)
	in := azkeys.SignParameters{Algorithm: new(azkeys.SignatureAlgorithmES256), Value: digest[:]}
	out, err := k.client.Sign(ctx, k.name, k.version, in, nil)
	if err != nil {
		return nil, brief(err)
	}
	return toDER(out.Result)
}

// brief shortens the SDK's error, which is a page long.
func brief(err error) error {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return fmt.Errorf("the vault answered %d %s", refusal.StatusCode, refusal.ErrorCode)
	}
	return err
}

func (azureKey) close() {}
