package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestWhatIsHandedOverIsRecordedFirst(t *testing.T) {
	s := newSite(t, nil)
	host := Must(s.engine.Tenant("acme", ledger.Host()))
	run := Must(host.OpenRun(ctx, record.RunOptions{Session: "s1"}))
	Must(host.Add(ctx, run, record.Step{Kind: record.ToolCall, Name: "Bash"}))
	Must(host.Seal(ctx, run, "closed"))
	reader := s.newToken("acme", read)
	exports := [][2]string{
		{"POST /v1/exports", `{"from_seq":2}`},
		{"POST /v1/runs/" + seqText(run) + "/capsule", `{}`},
		{"POST /v1/proofs/inclusion", `{"seq":3}`},
	}
	for _, request := range exports {
		Equal(t, s.call(reader, request[0], request[1]).status, http.StatusOK, "the status of "+request[0])
	}
	Equal(t, s.call(reader, "POST /v1/exports", `{"from_seq":999}`).status, http.StatusBadRequest, "the status for no such range")
	Equal(t, s.call(reader, "POST /v1/runs/999/capsule", `{}`).status, http.StatusNotFound, "the status for no such run")

	var recorded []string
	for e, err := range host.Events(ctx, record.EventFilter{Action: format.ActionAccess}) {
		OK(t, err)
		var access format.Access
		OK(t, format.Decode(e.Meta, &access))
		recorded = append(recorded, access.Detail())
	}
	want := "archive by owner of acme, of from_seq 2; capsule by owner of acme, of run " + seqText(run) + "; proof by owner of acme, of seq 3"
	Equal(t, strings.Join(recorded, "; "), want, "what is recorded")

	where := s.database
	if where == "" {
		where = s.dir
	}
	Must(host.Log().Checkpoint(ctx, record.CheckpointOptions{})) // so that only the record of the export is left to write
	defer FailInserts(t, where, "deedlog_events")()
	for _, request := range exports {
		Equal(t, s.call(reader, request[0], request[1]).status, http.StatusServiceUnavailable, "the unrecorded status of "+request[0])
	}
}
