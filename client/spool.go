package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/durable"
	"github.com/deedlog/deedlog/internal/filelock"
)

// A spool is a folder of requests, each in a file named <time>-<key>.json. They hold
// what the server would have been sent, and so no content in clear.
type spool string

const waiting, refused = ".json", ".refused"

func (s spool) path(name string) string { return filepath.Join(string(s), name) }

// list returns the requests that end so, oldest first.
func (s spool) list(suffix string) (names []string, err error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (s spool) add(k call) error {
	err := durable.MkdirAll(string(s))
	if err == nil {
		err = durable.WriteFile(s.path(fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), k.key, waiting)), k.body)
	}
	return err
}

// vault returns the recipients as last heard, for content that is spooled.
func (s spool) vault() []string {
	text, _ := os.ReadFile(s.path("vault")) // without it the vault is taken to be off
	return strings.Fields(string(text))
}

func (s spool) setVault(recipients []string) {
	if !slices.Equal(s.vault(), recipients) && durable.MkdirAll(string(s)) == nil {
		_ = durable.WriteFile(s.path("vault"), []byte(strings.Join(recipients, "\n"))) // it is asked for again
	}
}

// patience is how long a caller waits for the server before it spools. A large request
// at the front gets longer, or it would hold up the rest for good.
func (s spool) patience(ctx context.Context) time.Duration {
	patience := 2 * time.Second
	if names, _ := s.list(waiting); len(names) > 0 {
		if info, err := os.Stat(s.path(names[0])); err == nil {
			patience += time.Duration(info.Size()>>20) * time.Second
		}
	}
	if deadline, ok := ctx.Deadline(); ok {
		return min(patience, time.Until(deadline)/2)
	}
	return patience
}

func (c *Client) observeOrSpool(ctx context.Context, steps []deedlog.Step, wrap func(api.Steps) any) error {
	hurried, cancel := context.WithTimeout(context.WithValue(ctx, noRetries{}, true), spool(c.opts.Spool).patience(ctx))
	defer cancel()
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
		spoolErr = spool(c.opts.Spool).add(k)
	}
	if spoolErr != nil {
		return fmt.Errorf("%w; nor can it be kept for later: %w", err, spoolErr)
	}
	return nil
}

// isAway reports whether the server itself has not answered, as when it is down or
// the network's login page stands in the way.
func isAway(err error) bool {
	refusal, answered := errors.AsType[*Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return errors.Is(err, ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) || untrusted || answered && refusal.Code == "" && !isTooLarge(err)
}

// SendSpool sends what waits in [Options.Spool], oldest first, and returns how many
// observations the server took. One that it will never take is kept, and set aside.
func (c *Client) SendSpool(ctx context.Context) (sent int, err error) {
	s := spool(c.opts.Spool)
	if names, err := s.list(waiting); len(names) == 0 {
		return 0, err
	}
	unlock, err := filelock.Lock(ctx, s.path("lock"))
	if err != nil {
		return 0, err
	}
	defer unlock()
	for {
		names, err := s.list(waiting)
		if len(names) == 0 {
			return sent, err
		}
		for _, name := range names {
			taken, err := c.sendSpooled(ctx, s.path(name))
			if err != nil {
				return sent, err
			} else if taken {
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
	_, key, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), waiting), "-")
	_, err = c.sendOrShrink(ctx, call{path: observations, body: body, key: key, late: true})
	if err == nil {
		// After a crash before this line it is sent again, and its key shows it to be a repeat.
		return true, os.Remove(file)
	}
	hopeless := []int{http.StatusBadRequest, http.StatusUnprocessableEntity}
	if refusal, ok := errors.AsType[*Error](err); isTooLarge(err) || ok && refusal.Code != "" && slices.Contains(hopeless, refusal.Status) {
		return false, durable.Rename(file, file+refused)
	}
	return false, err
}

// Spooled counts the observations that wait in [Options.Spool], and those that are
// set aside there.
func (c *Client) Spooled() (waits, setAside int, err error) {
	first, firstErr := spool(c.opts.Spool).list(waiting)
	second, err := spool(c.opts.Spool).list(refused)
	return len(first), len(second), errors.Join(firstErr, err)
}
