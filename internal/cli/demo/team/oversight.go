package team

import (
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/record"
)

// This file has what people do in the console.

// findingIn returns the first finding of a session.
func (r *recorder) findingIn(s *session) (record.Finding, error) {
	var filter record.FindingFilter
	filter.Session = s.id
	findings, err := index.Of(r.host).Findings(r.ctx, filter)
	if err != nil {
		return record.Finding{}, err
	}
	if len(findings) == 0 {
		return record.Finding{}, fmt.Errorf("the made-up incident of %s has raised no finding; this is a bug in deedlog", s.person.email())
	}
	return findings[0], nil
}

// readContent records that someone opens the call which a session's finding is about.
func (r *recorder) readContent(reader string, s *session) error {
	found, err := r.findingIn(s)
	if err != nil {
		return err
	}
	tenant, err := r.signedIn(reader)
	if err != nil {
		return err
	}
	reading := tenant.ReadVault(format.ReadCalls, "", "")
	for _, err := range reading.Fetch(r.ctx, found.Seqs, false) {
		if err != nil {
			return err
		}
	}
	if err := reading.Opened(r.ctx); err != nil {
		return err
	}
	return reading.Unrecorded
}

// takeProof records that the security lead downloads the proof of a session's finding.
func (r *recorder) takeProof(s *session) error {
	found, err := r.findingIn(s)
	if err != nil {
		return err
	}
	return r.lead.RecordAccess(r.ctx, format.AccessProof, map[string]string{"seq": fmt.Sprint(found.Seqs[0])})
}

func (r *recorder) review(s *session, note string) error {
	found, err := r.findingIn(s)
	if err != nil {
		return err
	}
	_, err = r.lead.Review(r.ctx, found.ID, record.ReviewOptions{Note: note})
	return err
}

func (r *recorder) hold(s *session, note string) error {
	_, err := erase.PlaceHold(r.ctx, r.lead, record.Scope{Session: s.id}, note)
	return err
}

func (r *recorder) erase(s *session, reason string) error {
	_, err := erase.Erase(r.ctx, r.lead, record.EraseOptions{Scope: record.Scope{Session: s.id}, Reason: reason})
	return err
}
