package filter

import "github.com/deedlog/deedlog/internal/format"

// Owners says whose each token is, by the token's id. Evidence has none.
type Owners map[string]format.Sender

// OfStep returns who sent a step with this actor. A step that was stored before steps
// named their owner, or before its token became a relay, is known through its token.
func (o Owners) OfStep(actor string, step format.Step) format.Sender {
	token := o[format.TokenOf(actor)]
	sender := step.Sender
	if sender.Owner == "" {
		sender.Owner = token.Owner
	}
	sender.Relay = sender.Relay || token.Relay
	return sender
}

// OfEvent returns who sent an event that is no step. All of such an event's meta is the
// caller's, so only its token can tell. The ledger's own events, such as a session's
// transitions, say nothing about whoever asked for them, and have no sender.
func (o Owners) OfEvent(e *format.Event) format.Sender {
	sender, known := o[format.TokenOf(e.Actor)]
	if !known || e.CheckCaller() != nil {
		return format.Sender{}
	}
	return sender
}
