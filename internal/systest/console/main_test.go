// Package console tests the console of the built programs, in a browser.
package console

import (
	"testing"

	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

func TestMain(m *testing.M) { testhost.Main(m, nil) }
