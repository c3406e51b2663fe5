package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A viewer has signed in to a server's console. It asks for pages as a browser does, but for none of their assets.
type viewer struct {
	b       *bench
	url     string
	cookies []*http.Cookie
}

var withoutRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s *site) signIn(token string) viewer {
	form := strings.NewReader(url.Values{"token": {token}}.Encode())
	request := Must(http.NewRequestWithContext(s.b.Context(), http.MethodPost, s.urls[0]+"/sign-in", form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := withoutRedirects.Do(request)
	OK(s.b, err)
	OK(s.b, reply.Body.Close())
	Equal(s.b, reply.StatusCode, http.StatusSeeOther, "the status of a sign-in")
	return viewer{s.b, s.urls[0], reply.Cookies()}
}

// open returns a screen's HTML.
func (v viewer) open(screen string) string {
	v.b.Helper()
	html, err := v.ask(screen, nil, http.StatusOK)
	OK(v.b, err)
	return html
}

func (v viewer) ask(screen string, header http.Header, wantStatus int) (string, error) {
	request := Must(http.NewRequestWithContext(v.b.Context(), http.MethodGet, v.url+"/"+screen, nil))
	if header != nil {
		request.Header = header.Clone()
	}
	for _, cookie := range v.cookies {
		request.AddCookie(cookie)
	}
	reply, err := withoutRedirects.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	html, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != wantStatus {
		err = fmt.Errorf("%s has the status %s: %.2000s", screen, reply.Status, html)
	}
	return string(html), err
}

// awaitCheck returns once the server has checked the record, which the first overview starts in the background.
func (v viewer) awaitCheck() {
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if !strings.Contains(v.open("standing"), `data-refresh="standing"`) {
			return
		}
	}
	v.b.Fatal("the server is still checking the record")
}
