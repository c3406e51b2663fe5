package hint

import "github.com/deedlog/deedlog/internal/sys/remedy"

var ledgerHints = table{
	remedy.ListRuns: "; `deedlog runs` lists them",
}
