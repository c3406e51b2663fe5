package record

// ReportOptions says what a report is about. The zero value is valid.
type ReportOptions struct {
	// Period is as in [ExportOptions]. By default the report is about all records, or a package's own period.
	Period string
	// Framework is the id of the built-in framework whose controls are judged. By default
	// it is a package's own, or else "nist-800-53".
	Framework string
	// Progress, if set, is told how far each pass over the events has come.
	Progress func(done, total int64)
}

// Reported says what a report states.
type Reported struct {
	// Verdict is the one on the records: "verified", "not-established" or "failed".
	Verdict string
	// Controls has each control's status by its id: "satisfied", "partial", "by-design", "gap" or "unmapped".
	Controls map[string]string
	// Warnings says, for people, where the report may not hold what they expect.
	Warnings []string
}
