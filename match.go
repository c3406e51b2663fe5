package deedlog

import (
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// matches applies the part of a filter that has to read an event's meta.
func (f EventFilter) matches(row *store.Row) bool {
	asksWho, asksTime := f.Path != "" || f.User != "", !f.Since.IsZero() || !f.Until.IsZero()
	asksStep := f.Name != "" || f.CallID != "" || f.Command != ""
	switch {
	case !asksWho && !asksTime && !asksStep:
		return true
	case row.IsStep():
		return f.matchesStep(row)
	case asksStep, !f.spans(storedTime(row.OccurredAt)):
		return false
	}
	return !asksWho || strings.HasPrefix(row.Action, format.WorkspacePrefix) && f.matchesFileOp(row.Meta)
}

func (f EventFilter) spans(t time.Time) bool {
	return !t.Before(f.Since) && (f.Until.IsZero() || t.Before(f.Until))
}

func (f EventFilter) isBy(user string) bool { return f.User == "" || folded(user) == folded(f.User) }

func (f EventFilter) matchesStep(row *store.Row) bool {
	var step format.Step
	_ = format.DecodeMeta(row.Meta, &step) // of an erased step only the time of recording is known
	when := row.OccurredAt
	if step.Time != "" {
		when = step.Time
	}
	if !f.spans(storedTime(when)) || !f.isBy(step.User) ||
		f.Name != "" && !strings.EqualFold(f.Name, step.Name) || f.CallID != "" && f.CallID != step.CallID {
		return false
	}
	if f.Command != "" {
		if _, has := step.Content["command"]; !has || !salted(step.Content, row.Salts)["command"].opensWith([]byte(f.Command)) {
			return false
		}
	}
	if f.Path == "" {
		return true
	}
	attrs, wanted := step.Shared(), located("", f.Path)
	return slices.ContainsFunc(attrs.Paths, func(p string) bool { return isAt(located(attrs.Cwd, p), wanted) })
}

func (f EventFilter) matchesFileOp(meta []byte) bool {
	var op format.FileOp
	if format.DecodeMeta(meta, &op) != nil || !f.isBy(op.User) {
		return false
	}
	wanted := located("", f.Path)
	return f.Path == "" || slices.ContainsFunc(append(op.Resolved, op.Path, op.To), func(p string) bool {
		// What happens to a folder happens to the files in it.
		whole := op.Op == "move" || op.Recursive
		return p != "" && (isAt(located(op.Root, p), wanted) || whole && isAt(wanted, located(op.Root, p)))
	})
}

// located spells a path of any system in one way, and joins a relative one to dir.
func located(dir, p string) string {
	if p = strings.ReplaceAll(p, `\`, "/"); dir != "" && !isAbsolute(p) {
		p = strings.ReplaceAll(dir, `\`, "/") + "/" + p
	}
	return norm.NFC.String(path.Clean(p))
}

func isAbsolute(p string) bool { return strings.HasPrefix(p, "/") || len(p) > 1 && p[1] == ':' }

// isAt reports whether p is the wanted path or below it. A relative one may be anywhere.
func isAt(p, wanted string) bool {
	if isAbsolute(wanted) {
		return strings.HasPrefix(p+"/", strings.TrimSuffix(wanted, "/")+"/")
	}
	return strings.Contains("/"+p+"/", "/"+wanted+"/")
}
