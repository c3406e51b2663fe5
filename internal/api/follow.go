package api

import "github.com/deedlog/deedlog/record"

// Size is the seq of a tenant's newest event.
type Size struct {
	Size uint64 `json:"size"`
}

// ChangedCalls are those that the events up to UpTo have made or changed.
type ChangedCalls struct {
	Items []record.Call `json:"items"`
	UpTo  uint64        `json:"upto"`
}

// ChangedCallQuery returns the parameters that select the calls which have changed after an event.
func ChangedCallQuery(f *record.CallFilter, after *uint64) Query {
	query := CallQuery(f)
	query["after"] = after
	return query
}
