package timeline

import (
	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// A Story is a session's timeline, with the account of its group, from which the rows are made.
type Story struct {
	// Rows is the caller's own slice. What its rows point to is shared with other readers, and must not be changed.
	Rows []record.Row
	// Account is shared with other readers, and must not be changed.
	Account *account.Account
}
