package page

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/record"
)

// A refusal is an error with its status, and the heading of its page.
type refusal struct {
	status int
	title  string
	error
}

var (
	errSignedOut   = refusal{http.StatusUnauthorized, "Sign in first", errors.New("you are not signed in")}
	errBusy        = refusal{http.StatusTooManyRequests, "The console is busy", errors.New("try again in a moment")}
	errUnconfirmed = refusal{http.StatusForbidden, "Do you want to open this?",
		errors.New("a link on another site has brought you here, and opening this is recorded under your name")}
	errOtherTenant = refusal{http.StatusConflict, "This is in another tenant",
		errors.New("the link is for a tenant other than the one to which you are signed in")}
)

// NotFound answers a browser that asks for a page which no route has.
var NotFound = Route{Pattern: "other", Handle: func(*Visit) error {
	return errkind.NotFound.Errorf("the console has no such page")
}}

func (v *Visit) refusalOf(err error) refusal {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	if errors.Is(err, record.ErrBadToken) {
		return errSignedOut
	}
	switch errkind.Of(err) {
	case errkind.Invalid:
		return refusal{http.StatusBadRequest, "That cannot be done", err}
	case errkind.Forbidden:
		return refusal{http.StatusForbidden, "Not allowed", err}
	case errkind.NotFound:
		return refusal{http.StatusNotFound, "Not found", err}
	case errkind.Conflict:
		return refusal{http.StatusConflict, "That cannot be done now", err}
	}
	if v.site.IsOfEvidence {
		return refusal{http.StatusServiceUnavailable, "The evidence cannot be read", v.withoutCause(err)}
	}
	return refusal{http.StatusServiceUnavailable, "The ledger cannot answer", v.withoutCause(err)}
}

// withoutCause keeps a server's own errors in its log.
func (v *Visit) withoutCause(err error) error {
	if v.site.IsLocal {
		return err
	}
	return fmt.Errorf("%s; its log has the cause, under the id %s", api.WhyUnavailable(err), v.id)
}

// Explain words an error for the viewer, for a page that shows it beside other things.
func (v *Visit) Explain(err error) string {
	why := v.refusalOf(err).error
	if v.site.IsLocal {
		return Sentence(hint.Text(why))
	}
	return Sentence(why.Error())
}

func (v *Visit) refuse(err error) {
	why := v.refusalOf(err)
	if why == errSignedOut && v.site.HasSignIn {
		_ = v.Redirect(v.linkToSignIn()) // it cannot fail
		return
	}
	v.w.Header().Del("Content-Disposition")
	data := struct{ Message, Continue, SignIn string }{Message: v.Explain(err)}
	if why == errUnconfirmed {
		data.Continue = v.Here()
	}
	if why == errOtherTenant && v.site.HasSignIn {
		data.SignIn = v.linkToSignIn()
	}
	_ = v.Render(frameTemplates, Page{Template: "refusal", Title: why.title, Status: why.status, Data: data}) // the browser has left
}

// linkToSignIn leads back to this page afterwards, in the tenant that its link names.
func (v *Visit) linkToSignIn() string {
	next := v.Here()
	if v.Method == http.MethodPost || next == home {
		next = ""
	}
	return Link("sign-in", "next", next, "tenant", v.Value("tenant"))
}
