package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/filelock"
	"github.com/deedlog/deedlog/record"
)

func (c *Client) spool() spool.Folder { return spool.Folder(c.opts.Spool) }

// spoolPatience is how long a caller waits for the server before it spools. A large request
// at the front gets longer, or it would hold up the rest for good.
func (c *Client) spoolPatience(ctx context.Context) time.Duration {
	s := c.spool()
	patience := 2 * time.Second
	if names, _ := s.List(spool.Waiting); len(names) > 0 {
		if info, err := os.Stat(s.Path(names[0])); err == nil {
			patience += time.Duration(info.Size()>>20) * time.Second
		}
	}
	if deadline, ok := ctx.Deadline(); ok {
		return min(patience, time.Until(deadline)/2)
	}
	return patience
}

func (c *Client) observeOrSpool(ctx context.Context, steps []record.Step, wrap wrapper) error {
	hurried, cancel := context.WithTimeout(context.WithValue(ctx, noRetries{}, true), c.spoolPatience(ctx))
	defer cancel()
	steps = withKeys(steps)
	var k call
	// What waits goes first, so that a session's steps stay in order.
	_, err := c.SendSpool(hurried)
	if err == nil {
		_, k, err = c.sendSteps(hurried, observations, steps, wrap)
	}
	if !isAway(err) {
		return err
	}
	// A call that was sent may have been recorded, so it is kept as it was, with its key.
	var spoolErr error
	if k.body == nil {
		k, spoolErr = c.stepsCall(observations, steps, wrap)
	}
	if spoolErr == nil {
		spoolErr = c.spool().Add(k.key, k.body)
	}
	if spoolErr != nil {
		return fmt.Errorf("%w; nor can it be kept for later: %w", err, spoolErr)
	}
	return nil
}

// Spool keeps an observation in [Options.Spool] without trying the server, as when the token has lapsed.
func (c *Client) Spool(opts record.RunOptions, o record.Observation) error {
	if c.opts.Spool == "" {
		return errors.New("the client has no spool")
	}
	k, err := c.stepsCall(observations, withKeys(o.Steps), asObservation(opts, o))
	if err != nil {
		return err
	}
	return c.spool().Add(k.key, k.body)
}

// withKeys gives each step a key. A request's own key shows a repeat only under the same token,
// and a spooled request may be sent under the next.
func withKeys(steps []record.Step) []record.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		if steps[i].Key == "" {
			steps[i].Key = rand.Text()
		}
	}
	return steps
}

// isAway reports whether the server itself has not answered, as when it is down or
// the network's login page stands in the way.
func isAway(err error) bool {
	refusal, answered := errors.AsType[*Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	unreached := errors.Is(err, ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
	strangerAnswered := answered && refusal.Code == "" && !isTooLarge(err)
	return unreached || untrusted || strangerAnswered
}

// SendSpool sends what waits in [Options.Spool], oldest first, and returns how many
// observations the server took. One that it will never take is kept, and set aside.
func (c *Client) SendSpool(ctx context.Context) (sent int, err error) {
	s := c.spool()
	if names, err := s.List(spool.Waiting); len(names) == 0 {
		return 0, err
	}
	unlock, err := filelock.Lock(ctx, s.LockPath())
	if err != nil {
		return 0, err
	}
	defer unlock()
	for {
		names, err := s.List(spool.Waiting)
		if len(names) == 0 {
			return sent, err
		}
		for _, name := range names {
			taken, err := c.sendSpooled(ctx, s.Path(name))
			if err != nil {
				return sent, err
			}
			if taken {
				sent++
			}
		}
	}
}

func (c *Client) sendSpooled(ctx context.Context, file string) (taken bool, err error) {
	body, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	_, key, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), spool.Waiting), "-")
	_, err = c.sendOrShrink(ctx, call{path: observations, body: body, key: key, late: true})
	if err == nil {
		// After a crash before this line it is sent again, and its key shows it to be a repeat.
		return true, os.Remove(file)
	}
	if isHopeless(err) {
		return false, durable.Rename(file, file+spool.Refused)
	}
	return false, err
}

// isHopeless reports whether the server will never take the request that it has refused with err.
func isHopeless(err error) bool {
	if isTooLarge(err) {
		return true
	}
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal.Code == "" {
		return false
	}
	return refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity
}

// Spooled counts the observations that wait in [Options.Spool], and those that are
// set aside there.
func (c *Client) Spooled() (waits, setAside int, err error) {
	return c.spool().Count()
}
