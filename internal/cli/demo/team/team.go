// Package team makes up a month of a team's work with agents, and records it in a real ledger.
//
// A session is a script of prompts and calls. It is played as the hook payloads, the log events and the requests
// to a model that its client would send, and those pass through the readers that real ones do. The ledger's clock
// is moved through the month meanwhile. There is no anchor, since no outside party has seen this ledger.
package team

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/vault"
)

const (
	// Tenant has all the events.
	Tenant = "default"
	// SecurityLead makes the tokens and looks into the incidents.
	SecurityLead = "sam@example.com"
)

// Fill makes a ledger in dir, with a month that ends at now. People work by the clock of now's zone. The same
// now gives the same sessions. It returns the vault's secret key as the text of an identity file.
func Fill(ctx context.Context, dir string, now time.Time) (identity []byte, err error) {
	return fill(ctx, dir, now, (*month).plan)
}

// FillWithMissedCalls makes a ledger in dir with only the day before now, on which one session switches its hooks off
// and another runs without any.
func FillWithMissedCalls(ctx context.Context, dir string, now time.Time) error {
	_, err := fill(ctx, dir, now, (*month).planMissedCalls)
	return err
}

func fill(ctx context.Context, dir string, now time.Time, plan func(*month) []act) (identity []byte, err error) {
	identity, recipient, err := vault.NewIdentity(false)
	if err != nil {
		return nil, err
	}
	if err := ledger.Init(ctx, dir, "example-team"); err != nil {
		return nil, err
	}
	r := &recorder{ctx: ctx, recipient: recipient, tokens: map[string]token{}}
	r.ledger, err = ledger.Open(ctx, dir, ledger.Options{Now: r.now})
	if err != nil {
		return nil, err
	}
	return identity, errors.Join(r.play(plan(newMonth(r, now))), r.ledger.Close())
}
