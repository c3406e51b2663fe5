package kms

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/deedlog/deedlog/internal/format"
)

type awsKey struct {
	client       *kms.Client
	endpoint, id string
}

func openAWS(ctx context.Context, rest string) (service, error) {
	endpoint, id, _ := strings.Cut(rest, "/")
	if id == "" || strings.HasPrefix(endpoint, "arn:") || endpoint == "alias" {
		return nil, errors.New("write it as awskms:///KEY, with three slashes and the key's ARN, id or alias/NAME, or as awskms://HOST/KEY")
	}
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	if name, err := arn.Parse(id); err == nil {
		settings.Region = name.Region
	}
	if settings.Region == "" {
		return nil, errors.New("name the key by its ARN, or set AWS_REGION")
	}
	client := kms.NewFromConfig(settings, func(o *kms.Options) {
		if endpoint != "" {
			o.BaseEndpoint = aws.String("https://" + endpoint)
		}
		// The standard retryer knows ThrottlingException and every 5xx, and not this 400.
		o.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff = attempts, maxBackoff
		}), "KeyUnavailableException", "DependencyTimeoutException", "KMSInternalException")
	})
	return awsKey{client, endpoint, id}, nil
}

func (k awsKey) describe(ctx context.Context) (format.PublicKey, string, error) {
	out, err := k.client.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &k.id})
	if err != nil {
		return format.PublicKey{}, "", err
	}
	if !arn.IsARN(k.id) || strings.Contains(k.id, ":alias/") {
		k.id = aws.ToString(out.KeyId)
	}
	return fromSPKI(out.PublicKey), "awskms://" + k.endpoint + "/" + k.id, nil
}

func (k awsKey) sign(ctx context.Context, algorithm string, message []byte) ([]byte, error) {
	in := &kms.SignInput{
		KeyId:            &k.id,
		Message:          message,
		MessageType:      types.MessageTypeRaw,
		SigningAlgorithm: types.SigningAlgorithmSpecMlDsaShake256,
	}
	switch algorithm {
	case format.ECDSAP256:
		in.SigningAlgorithm = types.SigningAlgorithmSpecEcdsaSha256
	case format.Ed25519:
		in.SigningAlgorithm = types.SigningAlgorithmSpecEd25519Sha512
	}
	out, err := k.client.Sign(ctx, in)
	if err != nil {
		return nil, err
	}
	return out.Signature, nil
}

func (awsKey) close() {}
