package page

import (
	"crypto/rand"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Visit is one request, and the writer of its reply.
type Visit struct {
	*http.Request
	Viewer Viewer

	site   *Site
	w      http.ResponseWriter
	id     string
	status int // 0 until the reply has begun
}

func newVisit(s *Site, w http.ResponseWriter, r *http.Request) *Visit {
	return &Visit{Request: r, site: s, w: w, id: rand.Text()[:12]}
}

// Value returns a parameter of the URL or the form, without the spaces around it.
func (v *Visit) Value(name string) string { return strings.TrimSpace(v.Form.Get(name)) }

// Here returns the link to this page, with some parameters changed as by [Link].
func (v *Visit) Here(pairs ...any) string {
	return linkTo(strings.TrimPrefix(v.URL.Path, "/"), v.URL.Query(), pairs)
}

// Origin is the console's address, as the viewer's browser has it.
func (v *Visit) Origin() string {
	if v.site.IsOnHTTPS {
		return "https://" + v.Host
	}
	return "http://" + v.Host
}

// RequireIntent comes before a GET that is recorded under the viewer's name. Any site can make a
// browser follow a link, so a visit that comes from another site is asked to confirm.
func (v *Visit) RequireIntent() error {
	switch v.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return nil
	}
	return errUnconfirmed
}

// SetCookie adds a cookie to the reply.
func (v *Visit) SetCookie(c *http.Cookie) { http.SetCookie(v.w, c) }

// Redirect sends the browser on to a link.
func (v *Visit) Redirect(link string) error {
	v.w.Header().Set("Location", link)
	v.begin(http.StatusSeeOther)
	return nil
}

// Unchanged tells the script that refreshes a part of a page that there is nothing new.
func (v *Visit) Unchanged() error {
	v.begin(http.StatusNoContent)
	return nil
}

// Download says that the reply, which is then written to the visit, is a file to save.
func (v *Visit) Download(name, contentType string) {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// Write sends part of the reply, and gives the browser a while to take it.
func (v *Visit) Write(p []byte) (int, error) {
	if v.status == 0 {
		v.begin(http.StatusOK)
	}
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(time.Minute)) // not every writer has deadlines
	return v.w.Write(p)
}

func (v *Visit) begin(status int) {
	v.status = status
	v.w.WriteHeader(status)
}

// LocalLink returns a link that a form or a URL has brought, if it leads to a page of the console, and else the home page.
func LocalLink(link string) string {
	name, query, _ := strings.Cut(link, "?")
	values, err := url.ParseQuery(query)
	isPage := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-.") == "" && !strings.HasPrefix(name, ".")
	if err != nil || !isPage && name != home {
		return home
	}
	return linkTo(name, values, nil)
}
