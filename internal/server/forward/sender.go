package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/wait"
)

const (
	// maxRequest is about how many bytes of messages one request has.
	maxRequest = 512 << 10
	// longestRetryAfter bounds the wait that a sink can ask for.
	longestRetryAfter = time.Hour
)

// A sinkError says that a sink has not taken a request.
type sinkError struct {
	error
	// mayBeTheMessage is set if the sink may be refusing something in the request, and would then do so for good.
	mayBeTheMessage bool
	retryAfter      time.Duration
}

func isRefusal(err error) bool {
	failed, isSinks := errors.AsType[*sinkError](err)
	return isSinks && failed.mayBeTheMessage
}

func retryAfterOf(err error) time.Duration {
	if failed, isSinks := errors.AsType[*sinkError](err); isSinks {
		return failed.retryAfter
	}
	return 0
}

// refusals has 403, since that is what a firewall answers to a path that it dislikes.
var refusals = []int{http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// A sender makes the requests to one sink.
type sender struct {
	Sink
	log   *slog.Logger
	meter *meter
	// size is how many parcels the next request may have. Refusals halve it, until it is plain which one is refused.
	size     int
	lastSent time.Time
}

// sendSome sends the first few parcels, and returns how many are done with. That is 0 if fewer must be tried at a time.
func (s *sender) sendSome(ctx context.Context, tenant string, parcels []parcel) (n int, err error) {
	var bodies [][]byte
	for bytes := 0; n < min(s.size, len(parcels)) && bytes < maxRequest; n++ {
		for _, m := range parcels[n].messages {
			bodies = append(bodies, m.body)
			bytes += len(m.body)
		}
	}
	err = s.deliver(ctx, tenant, bodies...)
	switch {
	case err == nil:
		s.size = min(2*s.size, s.mostParcels)
		return n, nil
	case !isRefusal(err):
		return 0, err
	case n > 1:
		s.size = n / 2
		return 0, nil
	}
	for _, m := range parcels[0].messages {
		if err := s.sendAlone(ctx, tenant, parcels[0].seq, m); err != nil {
			return 0, err
		}
	}
	return 1, nil
}

// sendAlone gives a message up only if the sink refuses it both before and after taking its stand-in.
// A sink that refuses the stand-in too has a fault of its own, such as a wrong token, and nothing must be lost to that.
func (s *sender) sendAlone(ctx context.Context, tenant string, seq uint64, m message) error {
	refusal := s.deliver(ctx, tenant, m.body)
	if !isRefusal(refusal) {
		return refusal
	}
	if _, err := s.post(ctx, m.standIn()); err != nil {
		return err
	}
	// Such a fault may have ended just before the stand-in came.
	if err := s.deliver(ctx, tenant, m.body); !isRefusal(err) {
		return err
	}
	s.meter.refused.Inc()
	s.log.Error("the sink refuses a record, and has got a notice in its place", "tenant", tenant, "seq", seq, "error", refusal)
	return nil
}

func (s *sender) deliver(ctx context.Context, tenant string, bodies ...[]byte) error {
	dropped, err := s.post(ctx, bodies...)
	if err != nil {
		return err
	}
	s.meter.delivered.Add(len(bodies) - dropped)
	if dropped > 0 {
		s.meter.refused.Add(dropped)
		s.log.Error("the sink has dropped some records, and does not say which", "tenant", tenant, "dropped", dropped, "of", len(bodies))
	}
	return nil
}

// post makes one request, and returns how many of its messages the sink says it has dropped.
// No error quotes the reply, which may repeat a secret.
func (s *sender) post(ctx context.Context, bodies ...[]byte) (dropped int, err error) {
	if !wait.For(ctx, s.gap-time.Since(s.lastSent)) {
		return 0, ctx.Err()
	}
	reply, err := s.service.Do(ctx, "", "application/json", s.pack(bodies))
	s.lastSent = time.Now()
	if err != nil {
		return 0, &sinkError{error: err}
	}
	receipt := s.read(reply.Body)
	isSuccess := reply.Status/100 == 2
	switch {
	case isSuccess && !receipt.isForeign:
		return min(receipt.dropped, len(bodies)), nil
	case isSuccess:
		return 0, &sinkError{error: fmt.Errorf("it answered %d, but not as this sort of sink does; check its URL", reply.Status)}
	}
	return 0, &sinkError{
		error:           errorOf(reply.Status, receipt.cause),
		mayBeTheMessage: slices.Contains(refusals, reply.Status) && !receipt.isSinksOwn,
		retryAfter:      retryAfterIn(reply),
	}
}

func errorOf(status int, cause string) error {
	if status/100 == 3 {
		cause = "no redirect is followed, so give the URL to which it leads"
	}
	if cause != "" {
		cause = ": " + cause
	}
	return fmt.Errorf("it answered %d %s%s", status, http.StatusText(status), cause)
}

// retryAfterIn reads the header in both of its forms, seconds and a date.
func retryAfterIn(reply outbound.Reply) time.Duration {
	text := reply.Header.Get("Retry-After")
	var delay time.Duration
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		delay = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(text); err == nil {
		delay = time.Until(date)
	}
	return max(0, min(delay, longestRetryAfter))
}
