package hookconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// A layout is how a file breaks and indents its lines, so that additions look the same.
type layout struct{ newline, indent string }

func layoutOf(root *hujson.Object, text []byte) layout {
	l := layout{"\n", "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	if len(root.Members) > 0 {
		space := root.Members[0].Name.BeforeExtra
		if indent := space[bytes.LastIndexAny(space, "\r\n")+1:]; len(indent) > 0 {
			l.indent = string(indent)
		}
	}
	return l
}

func (l layout) lineAt(depth int) hujson.Extra {
	return hujson.Extra(l.newline + strings.Repeat(l.indent, depth))
}

// value lays out v for a place at this depth.
func (l layout) value(v any, depth int) (hujson.Value, error) {
	text, err := json.Marshal(v, jsontext.WithIndent(l.indent))
	if err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), l.lineAt(depth)))
}

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

func member(o *hujson.Object, name string) *hujson.Value {
	for i, m := range o.Members {
		if nameOf(m) == name {
			return &o.Members[i].Value
		}
	}
	return nil
}

// ensure returns a member of an object at this depth, and adds it if it is missing.
func (l layout) ensure(o *hujson.Object, depth int, name string, empty hujson.ValueTrimmed) hujson.ValueTrimmed {
	if member(o, name) == nil {
		if len(o.Members) == 0 {
			o.AfterExtra = l.lineAt(depth)
		}
		o.Members = append(o.Members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: l.lineAt(depth + 1), Value: hujson.String(name)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
		})
	}
	return member(o, name).Value
}

// push appends to an array at this depth.
func (l layout) push(a *hujson.Array, depth int, v any) error {
	element, err := l.value(v, depth+1)
	if len(a.Elements) == 0 {
		a.AfterExtra = l.lineAt(depth)
	}
	element.BeforeExtra = l.lineAt(depth + 1)
	a.Elements = append(a.Elements, element)
	return err
}

// dropElements removes elements, and reports whether that has emptied the array.
func dropElements(v *hujson.Value, drop func(*hujson.Value) bool) (emptied bool) {
	a, ok := v.Value.(*hujson.Array)
	if !ok || len(a.Elements) == 0 {
		return false
	}
	a.Elements = slices.DeleteFunc(a.Elements, func(e hujson.Value) bool { return drop(&e) })
	if len(a.Elements) == 0 {
		a.AfterExtra = nil
		return true
	}
	a.Elements[len(a.Elements)-1].AfterExtra = nil // or a trailing comma would be written
	return false
}

// dropMembers is dropElements for an object.
func dropMembers(v *hujson.Value, drop func(name string, value *hujson.Value) bool) (emptied bool) {
	o, ok := v.Value.(*hujson.Object)
	if !ok || len(o.Members) == 0 {
		return false
	}
	o.Members = slices.DeleteFunc(o.Members, func(m hujson.ObjectMember) bool { return drop(nameOf(m), &m.Value) })
	if len(o.Members) == 0 {
		o.AfterExtra = nil
		return true
	}
	o.Members[len(o.Members)-1].Value.AfterExtra = nil
	return false
}
