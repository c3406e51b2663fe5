package activity

import (
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/ledger/index"
)

// The screens serve a ledger and evidence alike.
var (
	_ Account = (*index.Index)(nil)
	_ Account = (*evidence.Account)(nil)
)
