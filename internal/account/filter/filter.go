// Package filter selects events by what their meta says, in a ledger and in evidence alike.
package filter

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
)

// A Filter is the part of a listing's filter that has to read meta.
type Filter struct {
	Since, Until             time.Time
	Path, User, Name, CallID string
	Client, Host             string
	// Owners, if set, lets User find what a token sent with no owner in its meta.
	Owners Owners
	// Content, if set, judges a step's commitments.
	Content func(map[string]format.Hash) bool
}

// Matches reports whether the filter selects an event.
func (f Filter) Matches(e *format.Event) bool {
	asksPathOrUser := f.Path != "" || f.User != ""
	asksTime := !f.Since.IsZero() || !f.Until.IsZero()
	asksStep := f.Name != "" || f.CallID != "" || f.Client != "" || f.Host != "" || f.Content != nil
	switch {
	case !asksPathOrUser && !asksTime && !asksStep:
		return true
	case e.IsStep():
		return f.matchesStep(e)
	case asksStep, !f.spans(e.OccurredAt):
		return false
	case !asksPathOrUser:
		return true
	case f.Path == "" && e.Meta != nil && f.isBy(f.Owners.OfEvent(e).Owner):
		return true
	}
	return strings.HasPrefix(e.Action, format.WorkspacePrefix) && f.matchesFileOp(e.Meta)
}

func (f Filter) spans(timestamp string) bool {
	t, _ := format.ParseTimestamp(timestamp) // a damaged one is the zero time
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

func (f Filter) isBy(user string) bool { return f.User == "" || Folded(user) == Folded(f.User) }

// isStepBy reports whether the wanted user is the step's own, or the owner that sent it.
// An erased step is nobody's, though its token is still known.
func (f Filter) isStepBy(e *format.Event, step format.Step) bool {
	return f.isBy(step.User) || e.Meta != nil && f.isBy(f.Owners.OfStep(e.Actor, step).Owner)
}

func (f Filter) matchesStep(e *format.Event) bool {
	var step format.Step
	_ = format.DecodeMeta(e.Meta, &step) // of an erased step only the time of recording is known
	when := e.OccurredAt
	if step.Time != "" {
		when = step.Time
	}
	nameFits := f.Name == "" || strings.EqualFold(f.Name, step.Name)
	callFits := f.CallID == "" || f.CallID == step.CallID
	if !f.spans(when) || !f.isStepBy(e, step) || !nameFits || !callFits {
		return false
	}
	if (f.Client != "" || f.Host != "") && !f.isFromClientAndHost(e, step.AllAttrs()) {
		return false
	}
	if f.Content != nil && !f.Content(step.Content) {
		return false
	}
	if f.Path == "" {
		return true
	}
	attrs, wanted := step.Shared(), Located("", f.Path)
	return slices.ContainsFunc(attrs.Paths, func(p string) bool { return IsAt(Located("", Resolved(attrs.Cwd, p)), wanted) })
}

// isFromClientAndHost goes by the step alone. Its actor is its run's source, unless a program chose another.
func (f Filter) isFromClientAndHost(e *format.Event, attrs map[string]jsontext.Value) bool {
	actor := WithoutToken(e.Actor)
	product := source.ProductNamed(cmp.Or(format.Attr[string](attrs, "service"), format.Attr[string](attrs, "client"), actor))
	if client, found := source.ClientOf(actor); found {
		product = client.Product
	}
	clientFits := f.Client == "" || Folded(product) == Folded(source.ProductNamed(f.Client))
	hostFits := f.Host == "" || Folded(format.Attr[string](attrs, "host")) == Folded(f.Host)
	return clientFits && hostFits
}

func (f Filter) matchesFileOp(meta []byte) bool {
	var op format.FileOp
	if format.DecodeMeta(meta, &op) != nil || !f.isBy(op.User) {
		return false
	}
	if f.Path == "" {
		return true
	}
	wanted := Located("", f.Path)
	// What happens to a folder happens to the files in it.
	reachesInside := op.Op == "move" || op.Recursive
	return slices.ContainsFunc(append(op.Resolved, op.Path, op.To), func(p string) bool {
		if p == "" {
			return false
		}
		touched := Located(op.Root, p)
		return IsAt(touched, wanted) || reachesInside && IsAt(wanted, touched)
	})
}

// Located spells a path of any system in one way, and joins a relative one to dir.
func Located(dir, p string) string {
	p = strings.ReplaceAll(p, `\`, "/")
	if dir != "" && !IsAbsolute(p) {
		p = strings.ReplaceAll(dir, `\`, "/") + "/" + p
	}
	return norm.NFC.String(path.Clean(p))
}

// UnknownFolder starts the path of a file whose folder is not known.
const UnknownFolder = "…"

// Resolved joins a relative path to dir, and leaves any other as it is spelled.
func Resolved(dir, p string) string {
	isElsewhere := strings.Contains(p, "://") || strings.HasPrefix(p, "~") || strings.HasPrefix(p, `\`) || strings.HasPrefix(p, UnknownFolder)
	if dir == "" || IsAbsolute(p) || isElsewhere {
		return p
	}
	if strings.Contains(dir, `\`) {
		return strings.ReplaceAll(Located(dir, p), "/", `\`)
	}
	return path.Join(dir, p)
}

// IsAbsolute reports whether a path of any system is absolute.
func IsAbsolute(p string) bool { return strings.HasPrefix(p, "/") || len(p) > 1 && p[1] == ':' }

// IsAt reports whether p is the wanted path or below it. A relative one may be anywhere.
func IsAt(p, wanted string) bool {
	if IsAbsolute(wanted) {
		return strings.HasPrefix(p+"/", strings.TrimSuffix(wanted, "/")+"/")
	}
	return strings.Contains("/"+p+"/", "/"+wanted+"/")
}

// Folded spells a person's name in the one way in which names are compared.
func Folded(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(strings.TrimSpace(name)) // which is the same, and is called for every step
	}
	return norm.NFC.String(cases.Fold().String(strings.TrimSpace(name)))
}

// WithoutToken returns an actor as its sender named it. A server puts the token's id before that.
func WithoutToken(actor string) string {
	if token := format.TokenOf(actor); token != "" {
		return actor[len(token)+1:]
	}
	return actor
}
