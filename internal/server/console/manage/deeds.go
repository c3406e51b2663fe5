package manage

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// A deed is an entry of the access log, in plain words.
type deed struct {
	// Note holds what someone wrote.
	Text, Note string
	// Link, if set, leads to what the entry is about, under the words LinkText.
	Link, LinkText string
}

// hasDetails decodes an event's meta, and reports false if that is erased.
func hasDetails(e *format.Event, meta any) bool { return format.DecodeMeta(e.Meta, meta) == nil }

func deedOf(ctx context.Context, log ledger.Log, e *format.Event) (d deed, err error) {
	switch e.Action {
	case format.ActionVaultRead:
		d, err = readingDeed(ctx, log, e)
	case format.ActionAccess:
		d, err = exportDeed(ctx, log, e)
	case format.ActionPackage:
		d.Text = "Made a package for " + e.TargetID
	case format.ActionReview:
		d = reviewDeed(e)
	case store.ActionHold, store.ActionHoldLift:
		d = holdDeed(e)
	case format.ActionErasure, format.ActionRetiredErasure:
		erased, _ := format.ParseErasure(e.Meta) // a check reports one that is damaged
		d.Text = "Erased the details of " + usertext.Count(erased.Seqs.Count(), "event", "events")
		d.Note = "Reason: " + erased.Reason
	default:
		d, err = tokenDeed(ctx, log, e)
	}
	if e.Meta == nil {
		d.Note = "Its details are erased."
	}
	return d, err
}

func (d deed) aboutSession(id string) deed {
	if id != "" {
		d.Link, d.LinkText = page.Link("session", "id", id), "The session"
	}
	return d
}

func (d deed) aboutCall(seq uint64) deed {
	d.Link, d.LinkText = page.Link("call", "seq", seq), "The call"
	return d
}

// sessionOf returns "" for a run that does not exist.
func sessionOf(ctx context.Context, log ledger.Log, run uint64) (string, error) {
	found, err := log.Run(ctx, run)
	if errkind.Of(err) == errkind.NotFound {
		return "", nil
	}
	return found.Session, err
}

func readingDeed(ctx context.Context, log ledger.Log, e *format.Event) (deed, error) {
	var read format.VaultReadMeta
	_ = format.DecodeMeta(e.Meta, &read) // an erased one has no seqs
	d := deed{Text: present.Reading(read)}
	if len(read.Seqs) == 0 || read.Steps == 0 || read.Kind == format.ReadSearch {
		return d, nil
	}
	first, err := log.Step(ctx, read.Seqs[0][0])
	if err != nil || first == nil {
		return d, err
	}
	if read.Kind != format.ReadCalls {
		session, err := sessionOf(ctx, log, first.Run())
		return d.aboutSession(session), err
	}
	d = d.aboutCall(first.Seq)
	if read.Steps > 1 {
		d.LinkText = "The first step's call"
	}
	return d, nil
}

func exportDeed(ctx context.Context, log ledger.Log, e *format.Event) (deed, error) {
	var access format.Access
	if !hasDetails(e, &access) {
		return deed{Text: present.UnknownAccess}, nil
	}
	if access.Kind == format.AccessSignIn {
		return signInDeed(access), nil
	}
	var d deed
	d.Text, d.Note = present.Export(access)
	if access.Of["tenant"] != "" { // a retired one, whose numbers are not this tenant's
		return d, nil
	}
	if seq, err := strconv.ParseUint(access.Of["seq"], 10, 53); err == nil {
		step, err := log.Step(ctx, seq)
		if step != nil {
			d = d.aboutCall(seq)
		}
		return d, err
	}
	if run, err := strconv.ParseUint(access.Of["run"], 10, 53); err == nil {
		session, err := sessionOf(ctx, log, run)
		return d.aboutSession(session), err
	}
	return d.aboutSession(access.Of["session"]), nil
}

func signInDeed(access format.Access) deed {
	d := deed{Text: "Signed in"}
	if role := access.Of["role"]; role != "" {
		d.Text += " with the role " + role
		delete(access.Of, "role")
	}
	d.Note = page.Sentence(access.Selection())
	return d
}

func reviewDeed(e *format.Event) deed {
	var review format.Review
	_ = format.DecodeMeta(e.Meta, &review) // an erased one has no finding
	rule, seq, err := finding.ParseID(review.Finding)
	if err != nil {
		return deed{Text: "Reviewed a finding"}.aboutSession(e.TargetID)
	}
	return deed{Text: "Reviewed a finding of " + rule, Note: review.Note}.aboutCall(seq)
}

func holdDeed(e *format.Event) deed {
	var hold struct {
		record.Scope `json:",inline"`
		Note         string `json:"note"`
	}
	err := format.DecodeMeta(e.Meta, &hold)
	if e.Action == store.ActionHoldLift {
		return deed{Text: "Released hold " + e.TargetID, Note: hold.Note}
	}
	var covers []string
	if hold.Person != "" {
		covers = append(covers, hold.Person)
	}
	if hold.Session != "" {
		covers = append(covers, "session "+hold.Session)
	}
	if hold.Run != 0 {
		covers = append(covers, fmt.Sprint("run ", hold.Run))
	}
	d := deed{Text: "Placed hold " + e.TargetID, Note: hold.Note}
	if err == nil {
		d.Text += " on " + cmp.Or(strings.Join(covers, ", "), "everything")
	}
	return d.aboutSession(hold.Session)
}

func tokenDeed(ctx context.Context, log ledger.Log, e *format.Event) (deed, error) {
	var made format.TokenMeta
	if e.Action == format.ActionTokenCreate {
		if !hasDetails(e, &made) {
			return deed{Text: "Made the token " + e.TargetID}, nil
		}
		return deed{Text: "Made a token for " + made.Owner, Note: e.TargetID + ", " + rightsOf(made.Scope, made.Role)}, nil
	}
	owner, err := log.Ledger.Store.Owner(ctx, e.TargetID)
	if e.Action == format.ActionTokenRelay {
		return deed{Text: "Marked a token of " + owner + " as a relay", Note: e.TargetID}, err
	}
	return deed{Text: "Revoked a token of " + owner, Note: e.TargetID}, err
}
