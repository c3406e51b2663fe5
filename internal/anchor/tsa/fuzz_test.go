package tsa

import (
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func FuzzResponseAndRoot(f *testing.F) {
	a := services.NewAuthority()
	response := a.Response(data, time.Now())
	truth := Must(Accept(response, Must(ParseCertificates(a.Root)), data))
	for at := 0; at < len(response); at += len(response) / 4 {
		f.Add(at%2 == 0, uint16(at), uint8(1), "\x30")
	}
	f.Add(false, uint16(0), uint8(0), "")
	f.Fuzz(func(t *testing.T, ofRoot bool, at uint16, cut uint8, patch string) {
		response, root := response, a.Root
		if ofRoot {
			root = fuzzing.Patch(root, at, cut, patch)
		} else {
			response = fuzzing.Patch(response, at, cut, patch)
		}
		trusted, err := ParseCertificates(root)
		if err != nil {
			return
		}
		if stamp, err := Accept(response, trusted, data); err == nil {
			Equal(t, stamp.At.Equal(truth.At) && stamp.Authority() == truth.Authority(), true, "an accepted response says the same")
		}
	})
}
