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
