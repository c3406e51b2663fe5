package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/record"
)

// Each request repeats its conversation's history. This file finds what is new in it, by keys that are stored
// with the steps. So any server can take any turn, and none remembers anything.
//
// Some providers give every call the same id, or none. So the calls with one id in a session are numbered,
// and a new result belongs to the last of them.

// askedKey is of the call that is the nth, from 0, with its id in a session, and answeredKey of its result.
func askedKey(session, id string, n int) string { return fmt.Sprintf("asked %q %q %d", session, id, n) }
func answeredKey(session, id string, n int) string {
	return fmt.Sprintf("answered %q %q %d", session, id, n)
}

// seenKey is of a result that has come in a session. With no session it is for a fork or a resume, which bring another's history.
func seenKey(session, identity string) string { return fmt.Sprintf("seen %q %q", session, identity) }

// threadKey leads from the id of a call or a reply to its session, for a caller that names none.
func threadKey(id string) string { return fmt.Sprintf("thread %q", id) }

// sessionOf takes a conversation for one session, by its first message and its day. If its history has lost
// its start, or is kept by the provider, the id of its last call or reply finds the session.
func (r *recorder) sessionOf(ctx context.Context, request *modelapi.Request) (string, error) {
	if r.isNamed {
		return request.Session, nil
	}
	today := time.Now().UTC().Format(time.DateOnly)
	byOpening := source.UnnamedSession + r.ledger.SessionFor(sha256.Sum256(fmt.Append(nil, today, request.Client, request.Opening)))[:16]
	last := request.Continues
	if n := len(request.Results); last == "" && n > 0 && source.IsUniqueID(request.Results[n-1].ID) {
		last = request.Results[n-1].ID
	}
	if last == "" {
		return byOpening, nil
	}
	found, err := r.ledger.Find(ctx, askedKey(byOpening, last, 0), threadKey(last))
	if err != nil || found[askedKey(byOpening, last, 0)] != 0 || found[threadKey(last)] == 0 {
		return byOpening, err
	}
	session, err := r.ledger.SessionOf(ctx, found[threadKey(last)])
	if session == "" {
		return byOpening, err
	}
	return session, nil
}

// rememberCalls gives a reply's steps the keys by which later requests find them.
func (r *recorder) rememberCalls(ctx context.Context, steps []source.Step) error {
	times := map[string]int{}
	for i := range steps {
		s := &steps[i]
		if id, hasID := s.Attrs["response_id"].(string); hasID && !r.isNamed {
			s.Covers = append(s.Covers, threadKey(id))
		}
		if s.Kind != record.ToolCall || s.CallID == "" {
			continue
		}
		if times[s.CallID] == 0 {
			n, err := r.timesAsked(ctx, s.CallID)
			if err != nil {
				return err
			}
			times[s.CallID] = n
		}
		s.Covers = append(s.Covers, askedKey(r.session, s.CallID, times[s.CallID]))
		times[s.CallID]++
		if !r.isNamed {
			s.Covers = append(s.Covers, threadKey(s.CallID))
		}
	}
	return nil
}

// timesAsked counts the session's calls that have an id. For an id that is used once it asks once or twice.
func (r *recorder) timesAsked(ctx context.Context, id string) (n int, err error) {
	for stride := 1; ; {
		key := askedKey(r.session, id, n+stride-1)
		found, err := r.ledger.Find(ctx, key)
		switch {
		case err != nil:
			return 0, err
		case found[key] != 0:
			n += stride
			stride = max(min(2*stride, n-1), 1)
		case stride == 1:
			return n, nil
		default:
			stride = 1
		}
	}
}

// newResults returns a step for each of a request's results that is not recorded. It writes nothing.
func (r *recorder) newResults(ctx context.Context, request *modelapi.Request) (steps []source.Step, err error) {
	unseen, err := r.unseen(ctx, request.Results)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, result := range unseen {
		keys = append(keys, seenKey("", result.Identity()))
		for _, id := range result.CallIDs() {
			keys = append(keys, askedKey(r.session, id, 0), askedKey(r.session, id, 1), answeredKey(r.session, id, 0))
		}
	}
	found, err := r.ledger.Find(ctx, keys...)
	if err != nil {
		return nil, err
	}
	isTaken := map[string]bool{}
	for _, result := range unseen {
		id, key, err := r.keyOf(ctx, result, found, isTaken)
		if err != nil {
			return nil, err
		}
		if found[key] == 0 {
			isTaken[key] = true
			s := request.StepOf(result, id)
			s.Time = time.Now()
			s.Key = key
			s.Covers = []string{seenKey(r.session, result.Identity()), seenKey("", result.Identity())}
			steps = append(steps, s)
		}
	}
	return steps, nil
}

// unseen returns the results that the session has not had, and those of its last turn. Of several that are alike it takes the last.
func (r *recorder) unseen(ctx context.Context, results []*modelapi.Result) (unseen []*modelapi.Result, err error) {
	last := make(map[string]*modelapi.Result, len(results))
	var earlier []string
	keys := make([]string, len(results))
	for i, result := range results {
		keys[i] = seenKey(r.session, result.Identity())
		last[keys[i]] = result
		if !result.IsLatest {
			earlier = append(earlier, keys[i])
		}
	}
	seen, err := r.ledger.Find(ctx, earlier...)
	for i, result := range results {
		if last[keys[i]] == result && (result.IsLatest || seen[keys[i]] == 0) {
			unseen = append(unseen, result)
		}
	}
	return unseen, err
}

// keyOf returns a result's key, and the id of its call if the session has one. found has the keys that newResults
// has looked up, and isTaken those that it has given out.
func (r *recorder) keyOf(
	ctx context.Context, result *modelapi.Result, found map[string]uint64, isTaken map[string]bool,
) (id, key string, err error) {
	ids := result.CallIDs()
	i := slices.IndexFunc(ids, func(id string) bool { return found[askedKey(r.session, id, 0)] != 0 })
	if i < 0 {
		return "", seenKey("", result.Identity()), nil
	}
	id = ids[i]
	if found[askedKey(r.session, id, 1)] == 0 {
		return id, answeredKey(r.session, id, 0), nil
	}
	times, err := r.timesAsked(ctx, id)
	if err != nil {
		return "", "", err
	}
	key = answeredKey(r.session, id, times-1)
	answered, err := r.ledger.Find(ctx, key)
	// Several calls with the id may have been open at once. An older result that looks new has only been shortened.
	if result.IsLatest && (answered[key] != 0 || isTaken[key]) {
		key = seenKey(r.session, result.Identity())
	}
	return id, key, err
}
