package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/deedlog/deedlog/internal/api"
)

// loginRoutes need no token, since they are how one is got.
var loginRoutes = []route{
	{"POST /v1/logins", "", loggingIn, beginLogin},
	{"POST /v1/logins/token", "", loggingIn, finishLogin},
	{"POST /v1/logins/github", "", loggingIn, loginJob},
}

// serveLogin reads the body before it takes a place at the gate, so that a slow stranger holds none.
func (r *request) serveLogin(route route) (err error) {
	const maxBytes = 16 << 10
	r.body, err = io.ReadAll(http.MaxBytesReader(r.w, r.Body, maxBytes))
	if _, isOver := errors.AsType[*http.MaxBytesError](err); isOver {
		return tooLarge("the request is over the limit of 16 KiB")
	}
	if err != nil {
		return unreadable(err)
	}
	defer r.leave()
	if err := r.enter(route.class, strangers); err != nil {
		return err
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(r.ctx, timeouts[route.class])
	defer cancel()
	return route.handle(r)
}

func beginLogin(r *request) error {
	in, err := decode[api.NewLogin](r)
	if err != nil {
		return err
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr) // which is empty where there is none
	login, err := r.signIn.BeginLogin(r.ctx, in, address, r.Header.Get(api.HeaderTenant))
	if err != nil {
		return err
	}
	return r.reply(login)
}

func finishLogin(r *request) error {
	in, err := decode[api.LoginKey](r)
	if err != nil {
		return err
	}
	return r.replyToLogin(r.signIn.FinishLogin(r.ctx, in))
}

func loginJob(r *request) error {
	in, err := decode[api.JobLogin](r)
	if err != nil {
		return err
	}
	return r.replyToLogin(r.signIn.LoginJob(r.ctx, in.IDToken, r.Header.Get(api.HeaderTenant)))
}

func (r *request) replyToLogin(result api.LoginResult, err error) error {
	if err != nil {
		return err
	}
	if result.Token != nil {
		r.token = result.Token.TokenInfo // for the log
	}
	return r.reply(result)
}

// renewLogins keeps the tokens of logins up to date until ctx ends, as the job "sign-in".
func (s *server) renewLogins(ctx context.Context, m *monitor) {
	const job = "sign-in"
	m.JobBegan(job)
	s.signIn.Run(ctx, func(err error) {
		if err != nil {
			m.JobFailed(job, "", err)
		} else {
			m.JobSucceeded(job)
		}
	})
}
