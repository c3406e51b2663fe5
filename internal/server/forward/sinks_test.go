package forward

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func canonical(text []byte) string {
	value := jsontext.Value(text)
	if err := value.Canonicalize(); err != nil {
		panic(err)
	}
	return string(value)
}

// beside records some calls, and returns the events that a webhook gets, and then the one request that another sink gets.
func beside(f *fixture, sink Sink) (events []jsontext.Value, request string) {
	webhook, other := f.start(Webhook(f.endpoint())), f.start(sink)
	ancient := read("c2", "/a")
	ancient.Time = time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)
	f.hook(shell("c1", "git push -f"), result("c1", "ok"), ancient)
	webhook.catchUp()
	OK(f, json.Unmarshal([]byte(f.take()[0]), &events))
	Equal(f, len(events), 4, "the number of events")
	other.catchUp()
	Equal(f, other.metric("delivered_total"), "4", "the number delivered")
	return events, f.take()[0]
}

func (f *fixture) atRoot() Endpoint { return Endpoint{URL: Must(ParseURL(f.service.URL))} }

func TestTheCollectorsOwnCodeReadsTheEvents(t *testing.T) {
	f := newFixture(t)
	f.reply = string(Must(plogotlp.NewExportResponse().MarshalJSON()))
	to := f.atRoot()
	to.Header = http.Header{"Authorization": {"Bearer " + secret}}
	events, body := beside(f, OTLP(to))
	r := f.requests[1]
	Equal(t, r.URL.Path+" "+r.Header.Get("Content-Type")+" "+r.Header.Get("Authorization"), "/v1/logs application/json Bearer "+secret, "the request")

	request := plogotlp.NewExportRequest()
	OK(t, request.UnmarshalJSON([]byte(body)))
	records := request.Logs().ResourceLogs().At(0).ScopeLogs().At(0).LogRecords()
	Equal(t, records.Len(), len(events), "the number of records")
	for i, event := range events {
		Equal(t, canonical(Must(json.Marshal(records.At(i).Body().AsRaw()))), canonical(event), "a record's body")
	}
	found := records.At(2)
	Equal(t, fmt.Sprint(found.EventName(), " ", found.SeverityNumber()), "deedlog.finding "+plog.SeverityNumberWarn3.String(), "the finding")
	Equal(t, time.Since(found.Timestamp().AsTime()).Abs() < time.Hour, true, "whether its time is now")
	Equal(t, records.At(3).Timestamp(), 0, "a time before 1970")
}

func TestRecordsThatACollectorDropsAreCountedAndNotSentAgain(t *testing.T) {
	f := newFixture(t)
	response := plogotlp.NewExportResponse()
	response.PartialSuccess().SetRejectedLogRecords(2)
	f.reply = string(Must(response.MarshalJSON()))
	c := f.start(OTLP(f.atRoot()))
	f.hook(reads(3)...)
	c.catchUp()
	c.catchUp()
	Equal(t, fmt.Sprint(len(f.take()), " ", c.metric("delivered_total"), " ", c.metric("refused_total")), "1 1 2", "the requests and the metrics")
	Has(t, f.log.String(), "dropped=2 of=3")
}

func TestWhatSplunkGets(t *testing.T) {
	f := newFixture(t)
	f.reply = `{"text":"Success","code":0}`
	events, body := beside(f, Splunk(f.atRoot(), secret))
	r := f.requests[1]
	Equal(t, r.URL.Path+" "+r.Header.Get("Authorization"), "/services/collector/event Splunk "+secret, "the request")
	lines := strings.Split(body, "\n")
	Equal(t, len(lines), len(events), "the number of lines")
	for i, line := range lines {
		var got struct {
			Time       float64        `json:"time"`
			Host       string         `json:"host"`
			SourceType string         `json:"sourcetype"`
			Event      jsontext.Value `json:"event"`
		}
		var want ocsf.Event
		OK(t, json.Unmarshal([]byte(line), &got))
		OK(t, json.Unmarshal(events[i], &want))
		Equal(t, string(got.Event), string(events[i]), "the event")
		Equal(t, got.Time, max(0, float64(want.Time)/1000), "its time")
		Equal(t, got.Host+" "+got.SourceType, "pc-of-ana deedlog:ocsf", "its host and type")
	}

	f.answers(func(w http.ResponseWriter, _ string) bool {
		http.Error(w, `{"text":"Data channel is missing","code":10}`, http.StatusBadRequest)
		return true
	})
	f.hook(reads(1)...)
	f.start(Splunk(f.atRoot(), secret)).catchUp()
	Has(t, f.log.String(), "indexer acknowledgment, which must be turned off")
}

func TestAPageForSigningInIsNoDelivery(t *testing.T) {
	f := newFixture(t)
	f.reply = "<html>Sign in</html>"
	couriers := []testCourier{f.start(OTLP(f.atRoot())), f.start(Splunk(f.atRoot(), secret)), f.start(Slack(f.atRoot(), record.SeverityLow))}
	f.hook(shell("c1", "git push -f"))
	for _, c := range couriers {
		c.catchUp()
		Equal(t, c.metric("delivered_total")+" "+c.metric("failures_total"), "0 1", "the metrics of "+c.sender.name)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"partialSuccess":{"rejectedLogRecords":"-1"},"code":7}`))
	f.Add([]byte(`{"partialSuccess":{"rejectedLogRecords":2}}`))
	f.Add([]byte("no_service " + secret))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, read := range []func([]byte) receipt{readOTLPReply, readSplunkReply, readSlackReply} {
			r := read(body)
			Equal(t, r.dropped >= 0 && !strings.Contains(r.cause, secret), true, fmt.Sprint("whether this is sound: ", r))
		}
	})
}
