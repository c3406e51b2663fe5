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
		if indent := space[bytes.LastIndexAny(space, "\r\n")+1:]; len(indent) > 0 && !hasComment(indent) {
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
		if len(o.Members) == 0 && !hasComment(o.AfterExtra) {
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
	if len(a.Elements) == 0 && !hasComment(a.AfterExtra) {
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
		return clearUnlessCommented(&a.AfterExtra)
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
		return clearUnlessCommented(&o.AfterExtra)
	}
	o.Members[len(o.Members)-1].Value.AfterExtra = nil
	return false
}

func hasComment(space hujson.Extra) bool { return !space.IsStandard() }

// clearUnlessCommented empties the inside of a list or an object that has no more items, and reports whether it could.
func clearUnlessCommented(inside *hujson.Extra) (emptied bool) {
	if hasComment(*inside) {
		return false
	}
	*inside = nil
	return true
}

// plainJSON returns a value without its comments and trailing commas.
func plainJSON(v hujson.Value) []byte {
	if !v.IsStandard() {
		v = v.Clone()
		v.Standardize()
	}
	return v.Pack()
}

// hasTrailingComma goes by how the parser marks one: the last item has space after it, if only an empty one.
func hasTrailingComma(doc hujson.Value) bool {
	for v := range doc.All() {
		switch v := v.Value.(type) {
		case *hujson.Object:
			if n := len(v.Members); n > 0 && v.Members[n-1].Value.AfterExtra != nil {
				return true
			}
		case *hujson.Array:
			if n := len(v.Elements); n > 0 && v.Elements[n-1].AfterExtra != nil {
				return true
			}
		}
	}
	return false
}
