package format

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestWitnessesAndRootsInATrustFile(t *testing.T) {
	plain := func(name string) string { return Must(testKey.Public().VerifierKey(name)) }
	entry := func(name string) string { return fmt.Sprintf(`{"key":%q}`, Must(ParseWitnessKey(plain(name)))) }
	parse := func(members string) error {
		_, _, err := ParseTrust(fmt.Appendf(nil, `{"format":%q,"ledger":"a","event_keys":[{"key":%q}],"checkpoint_keys":[],%s}`, TrustFormat, testKey.Public(), members))
		return err
	}
	OK(t, parse(`"witness_quorum":1,"witnesses":[`+entry("w")+`],"contracts":[{"chain_id":1,"address":"0x`+strings.Repeat("ab", 20)+`"}]`))
	for members, want := range map[string]string{
		`"witnesses":[` + entry("w") + `]`:                                                    "quorum is 0",
		`"witness_quorum":2,"witnesses":[` + entry("w") + `]`:                                 "quorum is 2",
		`"witness_quorum":1`:                                                                  "quorum is 1",
		`"witness_quorum":-1`:                                                                 "quorum is -1",
		`"witness_quorum":2,"witnesses":[` + entry("w") + `,` + entry("x") + `]`:              "would count twice",
		`"witness_quorum":1,"witnesses":[{}]`:                                                 `no "key"`,
		`"witness_quorum":1,"witnesses":[{"key":"` + plain("w") + `"}]`:                       "write this witness's key as",
		`"witness_quorum":1,"witnesses":[` + strings.Replace(entry("w"), "w+", "x+", 1) + `]`: "is not a witness's",
		`"contracts":[{"chain_id":1}]`:                                                        `no "address"`,
		`"timestamp_roots":[{"certificate":"AAAA"}]`:                                          "timestamp root 1",
		`"contracts":[{"chain_id":1,"address":"0xAB"}]`:                                       "40 lowercase hex",
	} {
		Refused(t, parse(members), want)
	}
}
