package page

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

//go:embed *.html
var frameFiles embed.FS

var frameTemplates = NewTemplates(nil)

// Templates are a package's own, with those of the frame. They are parsed when a page first needs them.
type Templates func() *template.Template

// NewTemplates returns the templates that the HTML files define. They may use more functions than the frame has.
func NewTemplates(more func() template.FuncMap, folders ...fs.FS) Templates {
	return sync.OnceValue(func() *template.Template {
		all := template.New("").Funcs(functions())
		if more != nil {
			all.Funcs(more())
		}
		template.Must(all.ParseFS(frameFiles, "*.html"))
		for _, files := range folders {
			template.Must(all.ParseFS(files, "*.html"))
		}
		return all
	})
}

// A Page says what to show in the frame.
type Page struct {
	// Template gets a value with the members Title, Data, Viewer and Visit.
	Template string
	// Title is for the browser's tab, and Tab is the link of the console's tab under which the page stands.
	Title, Tab string
	// Status is by default 200.
	Status int
	Data   any
}

// A Status is a verdict in a few words, which the template "status" shows.
type Status struct {
	// Level is one of those in package present, or empty for what is not known yet.
	Level            string
	Headline, Detail string
	// Link, if set, leads to more, under the words Action.
	Link, Action string
	// Busy is set while it is being worked out, so that the page asks again.
	Busy bool
}

type tab struct {
	Link, Title string
	role        Role
}

var tabs = []tab{
	{home, "Overview", Member},
	{"sessions", "Sessions", Member},
	{"search", "Search", Member},
	{"findings", "Findings", Member},
	{"coverage", "Coverage", Member},
	{"evidence", "Evidence", Reviewer},
	{"tokens", "Administration", Admin},
}

// sampleTab follows those, for evidence.
var sampleTab = tab{"sample", "Sample and report", Reviewer}

// A view is what a template gets.
type view struct {
	Page
	Viewer Viewer
	Visit  *Visit
	Site   *Site
	Tabs   []tab
	Main   template.HTML
}

// Render answers with a page.
func (v *Visit) Render(templates Templates, p Page) error {
	data := view{Page: p, Viewer: v.Viewer, Visit: v, Site: v.site}
	for _, t := range tabs {
		if v.Viewer.Role >= t.role {
			data.Tabs = append(data.Tabs, t)
		}
	}
	if v.site.IsOfEvidence {
		data.Tabs = append(data.Tabs, sampleTab)
	}
	var main, whole bytes.Buffer
	if err := templates().ExecuteTemplate(&main, p.Template, data); err != nil {
		return err
	}
	data.Main = template.HTML(main.String()) // which the template has escaped
	if err := templates().ExecuteTemplate(&whole, "layout", data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.begin(cmp.Or(p.Status, http.StatusOK))
	_, err := v.Write(revealed(whole.String()))
	return err
}

// revealed spells out the characters that a browser would hide, or that would reorder the text around them.
// It works on the whole page, so that no template can forget it.
func revealed(html string) []byte {
	out := make([]byte, 0, len(html))
	for {
		end := strings.IndexAny(html, "\n\t")
		if end < 0 {
			return append(out, usertext.Printable(html)...)
		}
		out = append(out, usertext.Printable(html[:end])...)
		out = append(out, html[end])
		html = html[end+1:]
	}
}
