// Package ingest takes what a source has read into a ledger.
package ingest

import (
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Observation returns what a source has just seen, which has at least one step, as
// the ledger takes it. The account and the host may be unknown.
func Observation(o source.Observation, account, host string) (record.RunOptions, record.Observation) {
	opts := record.RunOptions{Source: o.Source}
	seen := record.Observation{Start: o.Start, End: o.End, Failed: o.Failed}
	for _, s := range o.Steps {
		s.Session = o.Session
		if s.Time.IsZero() { // as it is unless the client tells of the step afterwards
			s.Time = time.Now()
		}
		s.Set("host", source.Text(host))
		for _, fit := range s.Fit() {
			fit.DefaultUser(account)
			opts.Session = fit.Session // as it was cleaned
			seen.Steps = append(seen.Steps, fit.Step)
		}
	}
	return opts, seen
}
