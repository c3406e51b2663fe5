package importer

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// The first release kept Gemini CLI's telemetry under its traces, as steps of the kind "other". Today it goes
// under Gemini's session, where the ledger does not know those keys. So an import looks for them where they were.

// formerSession returns the session of the source "otlp" in which the first release recorded a step that has moved, or "".
func (p pending) formerSession() string {
	trace, _ := p.Attrs["trace_id"].(string)
	switch p.Source {
	case source.GeminiTelemetry:
		return cmp.Or(trace, p.Session)
	case source.OTLP:
		return trace
	}
	return ""
}

// keptElsewhere returns the keys of the batch's steps that must not be recorded again: those that were erased,
// and those that say no more than they did. Any other is a better reading, as a correction is.
func (im *importer) keptElsewhere(ctx context.Context) (map[string]bool, error) {
	bySession := map[string][]pending{}
	for _, p := range im.batch {
		if session := p.formerSession(); session != "" && im.comparing {
			bySession[session] = append(bySession[session], p)
		}
	}
	isKept := map[string]bool{}
	for session, steps := range bySession {
		query := imported.Keys{Source: source.OTLP, Session: session}
		for _, p := range steps {
			query.Keys = append(query.Keys, p.Key)
		}
		found, err := im.ledger.FindImported(ctx, query)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusBadRequest {
			return isKept, nil // it answers only about transcripts
		}
		if err != nil {
			return nil, err
		}
		for i, recorded := range found.Steps {
			isErased := len(recorded.Commitments) == 0
			isKept[steps[i].Key] = recorded.Seq != 0 && (isErased || steps[i].Kind == record.Other)
		}
	}
	return isKept, nil
}
