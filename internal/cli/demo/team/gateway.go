package team

import (
	"net/http"
	"time"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/record"
)

// An exchange is one request to a model and its reply, as they pass the gateway. Of the conversation's history
// the request has only the last call and its result, since the gateway would skip the rest.
type exchange struct {
	provider, path string
	began, ended   time.Time
	header         http.Header
	request, reply object
	requestID      string
}

// relay notes an exchange that ends now, and has brought the agent's last call and its result to the model.
func (s *session) relay(took time.Duration, e *exchange) {
	e.began, e.ended = s.now.Add(-took), s.now
	e.header.Set(api.HeaderHost, s.person.host)
	s.exchanges = append(s.exchanges, e)
	delete(s.history, s.agent)
}

func (s *session) lastExchange() *exchange { return s.exchanges[len(s.exchanges)-1] }

// relayed records in one write what the gateway would of a session's exchanges.
func (r *recorder) relayed(s *session, exchanges []*exchange) error {
	if len(exchanges) == 0 {
		return nil
	}
	var all []record.Step
	for _, e := range exchanges {
		steps, err := e.steps()
		if err != nil {
			return err
		}
		for _, step := range steps {
			all = append(all, step.Recordable())
		}
	}
	return r.tokens[s.person.email()].tenant.Gateway(exchanges[0].provider).Record(r.ctx, s.id, all)
}

// steps reads the exchange as the gateway does, and dates its steps by the month's clock.
func (e *exchange) steps() (steps []source.Step, err error) {
	request, err := modelapi.ReadRequest(modelapi.RouteOf(http.MethodPost, e.path, e.header), e.header, encode(e.request))
	if err != nil {
		return nil, err
	}
	for _, result := range request.Results {
		step := request.StepOf(result, "")
		step.Time = e.began
		steps = append(steps, step)
	}
	reply := request.NewReply()
	reply.Begin(http.StatusOK, http.Header{"Request-Id": {e.requestID}})
	for _, step := range reply.Whole(encode(e.reply)) {
		if step.Kind == record.LLMCall {
			step.Time = e.began
			step.Attrs["duration_ms"] = e.ended.Sub(e.began).Milliseconds()
		} else {
			step.Time = e.ended
			step.Attrs[source.HooksExpected] = true // everyone has hooks
		}
		steps = append(steps, step)
	}
	return steps, nil
}
