package forward

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/forward/ocsf"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// An Endpoint is where a sink takes its requests. Its URL and its headers may be secret.
type Endpoint struct {
	URL    *url.URL
	Header http.Header
	// Transport may be nil.
	Transport http.RoundTripper
}

// ParseURL reads that of an endpoint. Its error does not quote the text.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if _, err := outbound.New(text, 0); err != nil {
		return nil, err
	}
	if strings.Contains(text, " ") {
		return nil, errors.New("its URL must stand alone, with no space in it")
	}
	return url.Parse(text) // which has just succeeded
}

func (e Endpoint) service() outbound.Service {
	s, _ := outbound.New(e.URL.String(), 0) // ParseURL has checked it
	s.Header = e.Header
	s.Transport = e.Transport
	return s
}

// A Sink is a service that gets calls or findings, and the way to speak to it.
type Sink struct {
	// name is that of its cursors and its metrics.
	name    string
	service outbound.Service
	// write returns the messages about a change, pack the request with some messages, and read what a reply says.
	write func(ocsf.Origin, index.Change) []message
	pack  func(messages [][]byte) []byte
	read  func(reply []byte) receipt
	// mostParcels bounds one request, and gap is the least time between two.
	mostParcels  int
	gap          time.Duration
	takesHistory bool
}

// A message is one record as a sink takes it.
type message struct {
	body []byte
	// standIn returns a notice that the sink has refused it, with no text from an agent.
	standIn func() []byte
}

// A receipt is what the body of a reply says.
type receipt struct {
	// isForeign is set if a success would not come with such a body, as from a page for signing in.
	isForeign bool
	// dropped counts the messages that the sink has not kept, though the request succeeded.
	dropped int
	// cause explains a failure, in words of our own.
	cause string
	// isSinksOwn is set if that cause has nothing to do with the messages.
	isSinksOwn bool
}

// newSIEM returns a sink for OCSF events, each of which wrap turns into a message.
func newSIEM(name string, to Endpoint, wrap func(*ocsf.Event) []byte) Sink {
	write := func(origin ocsf.Origin, change index.Change) (messages []message) {
		for _, e := range eventsOf(origin, change) {
			messages = append(messages, message{wrap(e), func() []byte { return wrap(e.StandIn()) }})
		}
		return messages
	}
	return Sink{name: name, service: to.service(), write: write, mostParcels: 256, takesHistory: true}
}

func eventsOf(origin ocsf.Origin, change index.Change) (events []*ocsf.Event) {
	if change.Call.Differ() {
		events = origin.Call(change.Call.Before, change.Call.After, change.EndedAt)
	}
	for _, f := range change.Findings {
		events = append(events, origin.Finding(f.Before, f.After))
	}
	return events
}

// Webhook returns a sink that gets JSON arrays of events.
func Webhook(to Endpoint) Sink {
	s := newSIEM("webhook", to, func(e *ocsf.Event) []byte { return ocsf.Encode(e) })
	s.pack = asArray
	s.read = func([]byte) receipt { return receipt{} }
	return s
}

func asArray(values [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}
