// Package contracts holds DeedlogAnchor.sol, as solc compiles it with the settings in
// solc.json. `go test ./contracts -update` compiles it again.
package contracts

import _ "embed"

// DeedlogAnchor is solc's output, as JSON: for each contract by name its ABI, and its
// code before and after it is deployed.
//
//go:embed DeedlogAnchor.json
var DeedlogAnchor string
