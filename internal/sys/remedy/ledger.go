package remedy

// The remedies for something that was not found.
const (
	ListRuns Name = "list-runs"
)
