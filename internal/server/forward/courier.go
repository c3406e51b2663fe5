package forward

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	vm "github.com/VictoriaMetrics/metrics"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/wait"
)

const (
	// windowEvents is how many events' changes are held in memory.
	windowEvents = 10_000
	// turnTime is how long a courier goes on sending what it has read. So tenants take turns, and an erasure soon takes effect.
	turnTime = 10 * time.Second
	// claimTime is how long other servers leave a cursor to one that is sending, and so how long a crash holds it up.
	claimTime = outbound.Timeout + 10*time.Second
	// longestPause is between two tries, unless the sink asks for more.
	longestPause = time.Minute
)

// A courier brings one sink up to date with every tenant.
type courier struct {
	Config
	ledger *ledger.Ledger
	log    *slog.Logger
	meter  *meter
	reader *reader
	sender *sender
	// pauses has one for each tenant that cannot be read, and under wholeSink one for a sink that fails.
	pauses map[string]pause
	// failedOn is the tenant in whose turn the sink has last failed.
	failedOn string
}

// wholeSink is no tenant's name.
const wholeSink = ""

// A pause grows with each failure in a row.
type pause struct {
	length time.Duration
	until  time.Time
}

func newCourier(c Config, sink Sink, l *ledger.Ledger, log *slog.Logger, metrics *vm.Set) *courier {
	log = log.With("sink", sink.name)
	meter := newMeter(metrics, sink.name)
	return &courier{
		Config: c,
		ledger: l,
		log:    log,
		meter:  meter,
		reader: &reader{ledger: l, sink: sink, console: c.Console, rules: c.Rules},
		sender: &sender{Sink: sink, log: log, meter: meter, size: sink.mostParcels},
		pauses: map[string]pause{},
	}
}

func (c *courier) run(ctx context.Context) {
	defer c.reader.stopRules()
	for ctx.Err() == nil {
		c.reader.worked = 0
		if hasMore := c.round(ctx); hasMore {
			continue
		}
		// Long sessions are read again for each new step, which should not take more than a fifth of the time.
		wait.For(ctx, max(c.Interval, min(4*c.reader.worked, longestPause)))
	}
}

// round gives each tenant a turn, and reports whether another could follow at once.
func (c *courier) round(ctx context.Context) (hasMore bool) {
	cursors, err := c.cursors(ctx)
	if err != nil {
		if !c.isPaused(wholeSink) {
			c.fail(ctx, wholeSink, err)
		}
		return false
	}
	var lag lag
	for _, cursor := range c.inOrder(cursors) {
		backlog, tenantHasMore := c.visit(ctx, cursor)
		lag.add(backlog)
		hasMore = hasMore || tenantHasMore
	}
	c.meter.setLag(lag)
	return hasMore
}

// inOrder begins after the tenant in whose turn the sink has failed. Else a record on which the sink always fails,
// or a flood that uses up its rate limit, would keep all later tenants waiting.
func (c *courier) inOrder(cursors []store.Cursor) []store.Cursor {
	next := 1 + slices.IndexFunc(cursors, func(cursor store.Cursor) bool { return cursor.Tenant == c.failedOn })
	return slices.Concat(cursors[next:], cursors[:next])
}

// visit gives a tenant its turn if that is due, and returns what is left. hasMore is set if the turn had no room for it all.
func (c *courier) visit(ctx context.Context, cursor store.Cursor) (left store.Backlog, hasMore bool) {
	backlog, err := c.ledger.Store.BacklogOf(ctx, cursor)
	if c.isPaused(wholeSink) || c.isPaused(cursor.Tenant) || c.isClaimed(cursor) {
		return backlog, false
	}
	left = backlog
	if err == nil && backlog.Events > 0 {
		err = c.takeTurn(ctx, &cursor, backlog)
		if err == nil {
			left, err = c.ledger.Store.BacklogOf(ctx, cursor)
		}
	}
	c.noteTurn(ctx, cursor.Tenant, err)
	return left, err == nil && cursor.UpTo < backlog.To
}

// cursors begins the sink anew if it has been forgotten.
func (c *courier) cursors(ctx context.Context) ([]store.Cursor, error) {
	if err := c.begin(ctx, c.ledger, c.sender.Sink); err != nil {
		return nil, err
	}
	return c.ledger.Store.Cursors(ctx, c.sender.name)
}

func (c *courier) isPaused(tenant string) bool { return c.ledger.Now().Before(c.pauses[tenant].until) }

// isClaimed is false for a claim that reaches further than any should, as after a clock was put back.
func (c *courier) isClaimed(cursor store.Cursor) bool {
	left := cursor.BusyUntil.Sub(c.ledger.Now())
	return 0 < left && left <= longestRetryAfter+claimTime
}

func (c *courier) noteTurn(ctx context.Context, tenant string, err error) {
	_, isSinksFault := errors.AsType[*sinkError](err)
	switch {
	case err == nil || errors.Is(err, store.ErrCursorChanged):
		delete(c.pauses, tenant)
	case isSinksFault:
		c.failedOn = tenant
		c.fail(ctx, wholeSink, err)
	default:
		c.fail(ctx, tenant, err)
	}
}

func (c *courier) fail(ctx context.Context, tenant string, err error) {
	if ctx.Err() != nil {
		return
	}
	length := max(c.Interval, min(2*c.pauses[tenant].length, longestPause))
	delay := max(length, retryAfterOf(err))
	c.pauses[tenant] = pause{length, c.ledger.Now().Add(delay)}
	c.meter.failures.Inc()
	log := c.log
	if tenant != wholeSink {
		log = log.With("tenant", tenant)
	}
	log.Error("forwarding failed, and will be tried again", "in", delay.String(), "error", err)
}

// takeTurn sends what one window of events has changed, or some of that.
func (c *courier) takeTurn(ctx context.Context, cursor *store.Cursor, backlog store.Backlog) error {
	// A window that has been begun keeps its end, so that what is sent again is the same, with the same uids.
	window := backlog.Span
	if cursor.WindowEnd < window.From {
		cursor.WindowEnd = min(window.To, window.From+windowEvents-1)
		cursor.Sent = 0
	}
	window.To = cursor.WindowEnd
	parcels, err := c.reader.read(ctx, cursor.Tenant, window, cursor.Sent)
	if err != nil {
		return err
	}
	sendErr := c.send(ctx, cursor, parcels)
	if errors.Is(sendErr, store.ErrCursorChanged) {
		return sendErr
	}
	// A server that is stopping also saves the cursor, so that the next need neither wait nor repeat anything.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	cursor.BusyUntil = time.Time{}
	if delay := retryAfterOf(sendErr); delay > 0 {
		cursor.BusyUntil = c.ledger.Now().Add(delay)
	}
	saveErr := c.ledger.Store.SaveCursor(ctx, cursor)
	if sendErr != nil {
		return sendErr
	}
	return saveErr
}

// send moves the cursor past what the sink takes, and leaves it to the caller to save its last move.
func (c *courier) send(ctx context.Context, cursor *store.Cursor, parcels []parcel) error {
	began := c.ledger.Now()
	for len(parcels) > 0 {
		if c.ledger.Now().Sub(began) > turnTime {
			return nil
		}
		// This claims the cursor, and stores what the last request has delivered. After a crash only the next one is repeated.
		cursor.BusyUntil = c.ledger.Now().Add(claimTime)
		if err := c.ledger.Store.SaveCursor(ctx, cursor); err != nil {
			return err
		}
		n, err := c.sender.sendSome(ctx, cursor.Tenant, parcels)
		if err != nil {
			return err
		}
		if n > 0 {
			delete(c.pauses, wholeSink)
			cursor.Sent = parcels[n-1].seq
			parcels = parcels[n:]
		}
	}
	cursor.UpTo = cursor.WindowEnd
	cursor.Sent = 0
	return nil
}
