package modelapi

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A Request is what an agent has sent to a model.
type Request struct {
	Route
	Caller
	// Streams is set if it asks for its reply in pieces.
	Streams bool
	// Opening is a digest of the conversation's first message, unless the caller names a session.
	Opening format.Hash
	// Continues is the id of the reply whose history the provider is to add.
	Continues string
	// Results are all in its history, the oldest first.
	Results []*Result

	// timesInTurn counts the results with each id since the model spoke.
	timesInTurn map[string]int
}

var errNoObject = errors.New("it is not a JSON object")

// ReadRequest reads a request whose route calls a model.
func ReadRequest(route Route, header http.Header, body []byte) (*Request, error) {
	r := &Request{Route: route, Caller: callerOf(header), Streams: route.streams, timesInTurn: map[string]int{}}
	if jsontext.Value(body).Kind() != '{' {
		return nil, errNoObject
	}
	if err := route.API.dialect().readRequest(r, body); err != nil {
		return nil, format.Plain(err)
	}
	return r, nil
}

// head has the members that all APIs but Gemini's share.
type head struct {
	Model  text        `json:"model"`
	Stream source.Flag `json:"stream"`
}

func (r *Request) takeHead(h head) {
	r.model = string(h.Model)
	r.Streams = bool(h.Stream)
}

// open notes the words of the first message that has any. It reads them only if they are needed.
func (r *Request) open(content jsontext.Value) {
	if r.Session != "" || r.Opening != (format.Hash{}) {
		return
	}
	if words := wordsOf(content); words != "" {
		r.Opening = sha256.Sum256([]byte(words))
	}
}

// modelSpoke says that the results so far have been answered.
func (r *Request) modelSpoke() {
	for i := len(r.Results) - 1; i >= 0 && r.Results[i].IsLatest; i-- {
		r.Results[i].IsLatest = false
		delete(r.timesInTurn, r.Results[i].ID)
	}
}

// A Result is what a client says came of a tool call.
type Result struct {
	// ID is empty where the API has none.
	ID string
	// PlaceID is the id that its call has got if the model gave that none.
	PlaceID string
	// IsLatest is set if no message of the model's follows it.
	IsLatest bool

	// earlier counts the results of its turn that have its id, and stand before it.
	earlier int
	tool    string
	output  jsontext.Value
	// judge gives the step its outcome, if the result states one.
	judge func(*source.Step)
}

func (r *Request) addResult(result Result) {
	result.IsLatest = true
	result.earlier = r.timesInTurn[result.ID]
	r.timesInTurn[result.ID]++
	r.Results = append(r.Results, &result)
}

// placeID names the nth call of a tool in one reply, from 1.
func placeID(tool string, n int) string { return fmt.Sprint(tool, "#", n) }

// Identity is the same whenever the result is sent again.
func (r *Result) Identity() string {
	switch {
	case r.ID == "":
		return fmt.Sprintf("%s %x", r.PlaceID, sha256.Sum256(r.output))
	case r.earlier > 0:
		return fmt.Sprintf("%s %d %x", r.ID, r.earlier, sha256.Sum256(r.output))
	}
	return r.ID
}

// CallIDs returns the ids that its call may have been recorded under, the likeliest first.
func (r *Result) CallIDs() (ids []string) {
	if r.ID != "" {
		ids = append(ids, r.ID)
	}
	// Gemini CLI may put the tool's name before an id.
	if id, hasPrefix := strings.CutPrefix(r.ID, r.tool+"__"); hasPrefix {
		ids = append(ids, id)
	}
	if r.PlaceID != "" && r.IsLatest {
		ids = append(ids, r.PlaceID)
	}
	return ids
}

// StepOf returns the step for one of the request's results, as that of the call with an id.
func (r *Request) StepOf(result *Result, callID string) source.Step {
	s := source.NewStep(record.ToolResult, text(result.tool))
	s.CallID = cmp.Or(callID, result.ID)
	s.Commit("output", result.output)
	if result.judge != nil {
		result.judge(&s)
	}
	switch {
	case r.is(source.Gemini):
		readGeminiCLIResult(&s, result)
	case r.is(source.Copilot):
		readCopilotResult(&s, wordsOf(result.output))
	case r.is(source.OpenCode):
		readOpenCodeResult(&s, wordsOf(result.output))
	}
	r.sign(&s)
	return s
}
