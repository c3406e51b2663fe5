package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// InputTag is the attr that tells calls apart where a client gives them no ids. Two steps of one session
// have the same tag if their tools got the same input. Its form is KEY-MAC, where KEY names the host's key.
const InputTag = "input_tag"

// A Tagger is a secret key that stays on the agent's host, so that a tag lets nobody test a guess at an input.
// Without a key it does nothing.
type Tagger []byte

// Tag gives a step its tag, if its client needs one.
func (key Tagger) Tag(s *Step, session string) {
	if len(key) == 0 || s.inputForm == nil {
		return
	}
	// A client may write one input in several ways. One that is ill formed stays as it is.
	input := jsontext.Value(s.inputForm).Clone()
	_ = input.Canonicalize()
	s.Attrs[InputTag] = fmt.Sprintf("%.4x-%.8x", key.mac("key", session, nil), key.mac("input", session, input))
}

func (key Tagger) mac(purpose, session string, input []byte) []byte {
	h := hmac.New(sha256.New, key)
	fmt.Fprintf(h, "%s %q ", purpose, session)
	h.Write(input)
	return h.Sum(nil)
}

// TagsDiffer reports whether two tags show different inputs. Those that different keys have made show nothing.
func TagsDiffer(a, b string) bool {
	keyA, _, _ := strings.Cut(a, "-")
	keyB, _, _ := strings.Cut(b, "-")
	return keyA == keyB && a != b
}
