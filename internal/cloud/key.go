package cloud

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// A Key is a signing key in a KMS or an HSM.
type Key struct {
	Public format.PublicKey `json:"key"`
	URI    string           `json:"uri"`
}

// KeyTimeout bounds one use of a key, with its retries.
const KeyTimeout = 30 * time.Second

// Within returns a context in which keys have less time than [KeyTimeout].
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it gave no answer in %v", timeout))
}

func once(ctx context.Context, request Request) (Reply, error) {
	ctx, cancel := Within(ctx, KeyTimeout)
	defer cancel()
	h, err := start(ctx)
	if err != nil {
		return Reply{}, err
	}
	defer h.Stop()
	return h.call(ctx, request)
}

// Describe finds the key at a URI, and tries it. The key's own URI names no alias and
// no newest version, since either could come to mean another key.
func Describe(ctx context.Context, uri string) (Key, error) {
	if strings.Contains(strings.ToLower(uri), "pin-value") {
		return Key{}, errors.New("the URI is stored and shown, so it may not hold the PIN; " +
			"name a file with pin-source=, or set DEEDLOG_PKCS11_PIN")
	}
	reply, err := once(ctx, Request{Op: OpDescribe, URI: uri})
	if err != nil {
		return Key{}, fmt.Errorf("the key %s cannot be used: %w", uri, err)
	}
	key := Key{reply.Key, reply.URI}
	return key, key.Try(ctx)
}

// Try has the key sign a test message, which cannot be mistaken for a checkpoint.
func (k Key) Try(ctx context.Context) error {
	_, err := k.Sign(ctx, []byte("deedlog.key-test.v1\n"+rand.Text()))
	return err
}

// Sign returns a signature that it has verified.
func (k Key) Sign(ctx context.Context, message []byte) ([]byte, error) {
	reply, err := once(ctx, Request{Op: OpSign, URI: k.URI, Key: k.Public, Message: message})
	if err == nil && !k.Public.Verify(message, reply.Signature) {
		err = fmt.Errorf("it returned a signature that is not by the key %s", k.Public.ID())
	}
	if err != nil {
		return nil, fmt.Errorf("the key %s did not sign: %w", k.URI, err)
	}
	return reply.Signature, nil
}
