package source

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// InputTag is the attr that tells calls apart where a client gives them no ids. Two steps of one session
// have the same tag if their tools got the same input.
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
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%q ", session)
	mac.Write(input)
	s.Attrs[InputTag] = fmt.Sprintf("%.8x", mac.Sum(nil))
}
