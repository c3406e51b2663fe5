package forward

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
)

// Splunk returns a sink for an HTTP Event Collector. A URL with no path gets the usual one.
func Splunk(to Endpoint, token string) Sink {
	if strings.Trim(to.URL.Path, "/") == "" {
		to.URL = to.URL.JoinPath("services/collector/event")
	}
	to.Header = http.Header{"Authorization": {"Splunk " + token}}
	s := newSIEM("splunk", to, splunkEvent)
	s.pack = func(events [][]byte) []byte { return bytes.Join(events, []byte("\n")) }
	s.read = readSplunkReply
	return s
}

// splunkEvent names no index, so the token's default counts.
func splunkEvent(e *ocsf.Event) []byte {
	wrapped := struct {
		Time       float64     `json:"time,omitzero"`
		Host       string      `json:"host,omitzero"`
		Source     string      `json:"source"`
		SourceType string      `json:"sourcetype"`
		Event      *ocsf.Event `json:"event"`
	}{Time: float64(max(e.Time, 0)) / 1000, Source: "deedlog", SourceType: "deedlog:ocsf", Event: e}
	if e.Device != nil {
		wrapped.Host = e.Device.Hostname
	}
	return ocsf.Encode(wrapped)
}

// splunkWrongFormat is the only code in [splunkCauses] that is about the events.
const splunkWrongFormat = 6

// splunkCauses are by the code in a reply.
var splunkCauses = map[int]string{
	1:  "the token is disabled",
	2:  "the token has not arrived",
	3:  "the token has not arrived whole",
	4:  "the token is not valid",
	6:  "the data has a wrong format",
	7:  "the token's index is wrong",
	9:  "Splunk is busy",
	10: "the token has indexer acknowledgment, which must be turned off",
}

func readSplunkReply(body []byte) receipt {
	var reply struct {
		Code *int `json:"code"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Code == nil {
		return receipt{isForeign: true}
	}
	cause, isKnown := splunkCauses[*reply.Code]
	return receipt{isForeign: *reply.Code != 0, cause: cause, isSinksOwn: isKnown && *reply.Code != splunkWrongFormat}
}
