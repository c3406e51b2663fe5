package sequence

import (
	"crypto/ed25519"
	"fmt"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestANewCheckpointNeedsMoreThanARevokedKey(t *testing.T) {
	trust := new(format.Trust)
	var keys []format.PublicKey
	for range 3 {
		public, _, _ := ed25519.GenerateKey(nil)
		keys = append(keys, format.NewPublicKey(public))
		trust.CheckpointKeys = append(trust.CheckpointKeys, format.CheckpointKey{Key: format.NewPublicKey(public)})
	}
	retired, revoked, inUse := keys[0], keys[1], keys[2]
	trust.MarkKeys(keys[:2], keys[1:2])
	config := Config{Trust: trust}
	missing := func(signers ...format.PublicKey) string {
		return fmt.Sprint(config.MissingKeys(Signatures{Keys: signers}))
	}
	Equal(t, missing(revoked), "["+inUse.ID()+"]", "what a revoked key lacks")
	Equal(t, missing(revoked, retired), "["+inUse.ID()+"]", "beside a retired key")
	Equal(t, missing(revoked, inUse), "[]", "beside a key in use")
	Equal(t, missing(retired), "[]", "what a retired key lacks")
}
