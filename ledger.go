package deedlog

import "github.com/deedlog/deedlog/internal/ledger"

// The engine's types.
type (
	Ledger    = ledger.Ledger
	Options   = ledger.Options
	Run       = ledger.Run
	Tx        = ledger.Tx
	Workspace = ledger.Workspace
	Service   = ledger.Service
	TSA       = ledger.TSA
	Witnesses = ledger.Witnesses
	Witness   = ledger.Witness
	Chain     = ledger.Chain
)

// The engine's functions.
var (
	Init         = ledger.Init
	InitPostgres = ledger.InitPostgres
	Open         = ledger.Open
	RebuildKeys  = ledger.RebuildKeys
)
