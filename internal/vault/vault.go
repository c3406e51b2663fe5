// Package vault encrypts a step's content to age recipients.
//
// An entry is an ordinary age file. Its plaintext is lp(role) || lp(content) for
// each role that is kept, by name, where lp puts a 4-byte big-endian length in front.
package vault

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"filippo.io/age"

	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// maxContent keeps an entry within the largest value that the database holds.
const maxContent = 900 << 20

// Recipients are the public keys to which entries are encrypted.
type Recipients []age.Recipient

// lastParsed spares a server and its clients from parsing the same list for every step.
var lastParsed atomic.Pointer[parsedRecipients]

type parsedRecipients struct {
	file       string
	recipients Recipients
}

// ParseRecipients parses a list with one recipient on a line, and comments.
func ParseRecipients(file []byte) (Recipients, error) {
	if last := lastParsed.Load(); last != nil && last.file == string(file) {
		return slices.Clone(last.recipients), nil
	}
	text := usertext.Note(file)
	recipients, err := age.ParseRecipients(strings.NewReader(text))
	switch {
	case err == nil:
		lastParsed.Store(&parsedRecipients{string(file), slices.Clone(recipients)})
		return recipients, nil
	case strings.Contains(strings.ToUpper(text), "AGE-SECRET-KEY-"), strings.Contains(text, "PRIVATE KEY"):
		return nil, errors.New("that is a secret key, which the recorder must not have; give its public key, which starts with age1")
	case strings.HasPrefix(text, "ssh-"):
		return nil, remedy.MakeVaultKey.For(errors.New("the vault takes no SSH keys"))
	}
	err = fmt.Errorf("the vault's recipients cannot be used: %w\nEach is an age public key, age1…, as from age-keygen", err)
	return nil, remedy.MakeVaultKey.For(err)
}

// CheckRecipients is [ParseRecipients] for a new list. It also refuses keys that
// cannot be used together, as post-quantum and classic ones.
func CheckRecipients(file []byte) (Recipients, error) {
	recipients, err := ParseRecipients(file)
	if err == nil {
		_, err = recipients.Encrypt(nil)
	}
	return recipients, err
}

// Strings returns each recipient once, in its one spelling.
func (rs Recipients) Strings() []string {
	list := []string{}
	for _, r := range rs {
		if text := fmt.Sprint(r); !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// Encrypt returns the entry for a step's content.
func (rs Recipients) Encrypt(content map[string][]byte) ([]byte, error) {
	size := 0
	for _, data := range content {
		size += len(data)
	}
	if size > maxContent {
		return nil, fmt.Errorf("the step's content is over the vault's limit of %d MiB", maxContent>>20)
	}
	var parts []io.Reader
	for _, role := range slices.Sorted(maps.Keys(content)) {
		for _, field := range [][]byte{[]byte(role), content[role]} {
			parts = append(parts, bytes.NewReader(binary.BigEndian.AppendUint32(nil, uint32(len(field)))), bytes.NewReader(field))
		}
	}
	var entry bytes.Buffer
	w, err := age.Encrypt(&entry, rs...)
	if err != nil {
		return nil, fmt.Errorf("the vault's recipients cannot be used: %w", err)
	}
	// A large entry would be copied as it grows. Age adds 16 bytes to each 64 KiB.
	entry.Grow(size + size>>12 + 256)
	_, err = io.Copy(w, io.MultiReader(parts...))
	err = errors.Join(err, w.Close())
	return entry.Bytes(), err
}

// IsEntry reports whether data starts as an entry does, and so is not clear text.
func IsEntry(data []byte) bool { return bytes.HasPrefix(data, []byte("age-encryption.org/v1\n")) }

// Identities are secret keys that may open entries.
type Identities []age.Identity

// ParseIdentities parses an age identity file. Its errors quote no key.
func ParseIdentities(file []byte) (Identities, error) {
	text := usertext.Note(file)
	identities, err := age.ParseIdentities(strings.NewReader(text))
	switch {
	case err == nil:
		return identities, nil
	case strings.HasPrefix(text, "age-encryption.org/"), strings.HasPrefix(text, "-----BEGIN AGE ENCRYPTED"):
		return nil, remedy.DecryptIdentity.For(errors.New("the identity file is itself encrypted; decrypt it on the way in"))
	case strings.HasPrefix(text, "age1"):
		return nil, errors.New("the identity file holds a public key; give the file with the secret key, AGE-SECRET-KEY-…")
	}
	err = fmt.Errorf("the identity file cannot be used: %w\nIt should be an age key, as age-keygen writes it", err)
	return nil, remedy.MakeVaultKey.For(err)
}

// LastMatchFirst returns the identities as one, which first tries the key that opened the entry
// before. Each key that is tried in vain costs as much as opening a short entry.
func (ids Identities) LastMatchFirst() Identities { return Identities{&keychain{keys: ids}} }

type keychain struct {
	keys Identities
	last atomic.Int64
}

func (k *keychain) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	first := int(k.last.Load())
	for n := range k.keys {
		i := (first + n) % len(k.keys)
		fileKey, err := k.keys[i].Unwrap(stanzas)
		if !errors.Is(err, age.ErrIncorrectIdentity) {
			k.last.Store(int64(i))
			return fileKey, err
		}
	}
	return nil, age.ErrIncorrectIdentity
}

// ErrOtherKey is returned for an entry that none of the identities opens.
var ErrOtherKey = errors.New("it is encrypted to another key")

// Decrypt returns an entry's content by role.
func (ids Identities) Decrypt(entry []byte) (map[string][]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(entry), ids...)
	if _, other := errors.AsType[*age.NoIdentityMatchError](err); other {
		return nil, ErrOtherKey
	}
	if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(r)
	content := map[string][]byte{}
	for err == nil && len(rest) > 0 {
		var role []byte
		role, rest, err = cutField(rest)
		if err != nil {
			break
		}
		content[string(role)], rest, err = cutField(rest)
	}
	return content, err
}

// cutField splits off the field at the start of text, which has its length in front.
func cutField(text []byte) (field, rest []byte, err error) {
	if len(text) < 4 || uint64(binary.BigEndian.Uint32(text)) > uint64(len(text)-4) {
		return nil, nil, errors.New("it is cut short")
	}
	end := 4 + int(binary.BigEndian.Uint32(text))
	return text[4:end], text[end:], nil
}

// NewIdentity returns an identity file, as age-keygen writes one, and its recipient.
func NewIdentity(postQuantum bool) (file []byte, recipient string, err error) {
	var secret, public fmt.Stringer
	if postQuantum {
		id, err := age.GenerateHybridIdentity()
		if err != nil {
			return nil, "", err
		}
		secret, public = id, id.Recipient()
	} else {
		id, err := age.GenerateX25519Identity()
		if err != nil {
			return nil, "", err
		}
		secret, public = id, id.Recipient()
	}
	return fmt.Appendf(nil, "# public key: %s\n%s\n", public, secret), public.String(), nil
}
