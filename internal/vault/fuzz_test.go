package vault

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func FuzzKeyFiles(f *testing.F) {
	file, recipient, err := NewIdentity(false)
	OK(f, err)
	fuzzing.Text(f, []string{string(file), "\ufeff# ana\r\n" + recipient + " \r\n" + recipient}, func(t *testing.T, text string) {
		recipients, recipientsErr := ParseRecipients([]byte(text))
		if recipientsErr == nil {
			Equal(t, slices.Equal(Must(ParseRecipients([]byte(strings.Join(recipients.Strings(), "\n")))).Strings(), recipients.Strings()), true, "the list, written again, is the same")
		}
		_, identitiesErr := ParseIdentities([]byte(text))
		Equal(t, recipientsErr != nil || identitiesErr != nil, true, "it is not both public and secret")
		if _, secret, _ := strings.Cut(text, "AGE-SECRET-KEY-1"); len(secret) >= 58 {
			for _, err := range []error{recipientsErr, identitiesErr} {
				Equal(t, err != nil && strings.Contains(err.Error(), secret[:58]), false, "an error quotes the secret key")
			}
		}
	})
}

// Anyone who can write to a server can encrypt any plaintext to its vault.
func FuzzEntry(f *testing.F) {
	identity := Must(age.GenerateX25519Identity())
	identities, recipients := Identities{identity}, Recipients{identity.Recipient()}
	fuzzing.Text(f, []string{"\x00\x00\x00\x05input\x00\x00\x00\x02hi\x00\x00\x00\x06output\x00\x00\x00\x00", "\xff\xff\xff\xff"}, func(t *testing.T, plain string) {
		var entry bytes.Buffer
		w := Must(age.Encrypt(&entry, recipients...))
		Must(w.Write([]byte(plain)))
		OK(t, w.Close())
		if content, err := identities.Decrypt(entry.Bytes()); err == nil {
			Equal(t, maps.EqualFunc(Must(identities.Decrypt(Must(recipients.Encrypt(content)))), content, bytes.Equal), true, "the content, encrypted again, is the same")
			for role, data := range content {
				Equal(t, strings.Contains(plain, role) && strings.Contains(plain, string(data)), true, "the content is the entry's")
			}
		}
	})
}
