package vault

import (
	"bytes"
	"fmt"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAnEntrysSizeShowsThatItHasOnlyTheCommand(t *testing.T) {
	for _, postQuantum := range []bool{false, true} {
		_, recipient, err := NewIdentity(postQuantum)
		OK(t, err)
		recipients := Must(ParseRecipients([]byte(recipient)))
		const fillsAChunk = 64<<10 - 15
		for _, size := range []int{0, 1, fillsAChunk - 1, fillsAChunk, fillsAChunk + 1, 200_000} {
			command := bytes.Repeat([]byte("x"), size)
			alone := Must(recipients.Encrypt(map[string][]byte{"command": command}))
			withMore := Must(recipients.Encrypt(map[string][]byte{"command": command, "input": nil}))
			got := fmt.Sprint(FitsOnlyCommand(alone, command), FitsOnlyCommand(withMore, command), FitsOnlyCommand(nil, command))
			Equal(t, got, "true false false", fmt.Sprint("what fits a command of ", size, " bytes"))
		}
	}
}
