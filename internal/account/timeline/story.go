package timeline

import (
	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// A Story is a session's timeline, with the account of its group, from which the rows are made.
type Story struct {
	Rows    []record.Row
	Account *account.Account
}
