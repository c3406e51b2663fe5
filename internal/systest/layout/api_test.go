package layout

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const (
	module    = "github.com/deedlog/deedlog"
	snapshots = "../../../testdata/api"
)

var update = flag.Bool("update", false, "write the public API to testdata/api/current.txt")

// The snapshot is text and not apidiff's, which does not look into a type behind an alias.
func TestThePublicAPIIsAsInItsSnapshots(t *testing.T) {
	api := publicAPI(t)
	current := filepath.Join(snapshots, "current.txt")
	if *update {
		OK(t, os.WriteFile(current, []byte(strings.Join(api, "\n")+"\n"), 0o600))
	}
	files := Must(filepath.Glob(snapshots + "/*.txt"))
	Equal(t, len(files) >= 2, true, "there are snapshots of a release and of today")
	for _, file := range files {
		for _, line := range without(linesOf(file), api) {
			t.Errorf("%s has, and the API no longer does: %s", filepath.Base(file), line)
		}
	}
	for _, line := range without(api, linesOf(current)) {
		t.Errorf("the API has gained: %s\nIf that is meant, run this test with -update", line)
	}
}

func linesOf(file string) []string {
	return strings.Split(strings.TrimSpace(string(Must(os.ReadFile(file)))), "\n")
}

func without(lines, others []string) []string {
	isOther := func(line string) bool { return slices.Contains(others, line) }
	return slices.DeleteFunc(slices.Clone(lines), isOther)
}

// publicAPI returns a line for each exported name, field and method.
func publicAPI(t *testing.T) []string {
	config := &packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}
	var lines []string
	for _, pkg := range Must(packages.Load(config, module, module+"/client", module+"/verify")) {
		Equal(t, fmt.Sprint(pkg.Errors), "[]", "the errors of "+pkg.PkgPath)
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() {
				lines = append(lines, describe(pkg.Name+"."+name, object)...)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprint(name, " const ", spell(object.Type()), " = ", object.Val())}
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	case *types.TypeName:
		return describeType(name, types.Unalias(object.Type()))
	}
	return []string{name + " " + spell(object.Type())}
}

func describeType(name string, typ types.Type) []string {
	var lines []string
	switch under := typ.Underlying().(type) {
	case *types.Struct:
		lines = append(describeFields(name, under), name+" struct")
	case *types.Interface:
		lines = []string{name + " interface"}
	default:
		lines = []string{name + " type " + spell(under)}
	}
	if types.Comparable(typ) {
		lines = append(lines, name+" comparable")
	}
	for receiver, of := range map[string]types.Type{"": typ, "*": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(of).Methods() {
			isAlsoOfValue := receiver == "*" && types.NewMethodSet(typ).Lookup(nil, method.Obj().Name()) != nil
			if method.Obj().Exported() && !isAlsoOfValue {
				lines = append(lines, fmt.Sprintf("%s.%s %s%s", name, method.Obj().Name(), receiver, spell(method.Type())))
			}
		}
	}
	return lines
}

func describeFields(name string, fields *types.Struct) (lines []string) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !field.Exported() {
			continue
		}
		kind := "field"
		if field.Embedded() {
			kind = "embedded"
		}
		line := fmt.Sprintf("%s.%s %s %s %s", name, field.Name(), kind, spell(field.Type()), fields.Tag(i))
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// spell writes a type without the names of its parameters. It calls the types of package record
// by their aliases in package deedlog.
func spell(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		typ = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(typ, func(pkg *types.Package) string {
		if pkg.Path() == module+"/record" {
			return "deedlog"
		}
		return pkg.Name()
	})
}

func unnamed(list *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range list.Variables() {
		vars = append(vars, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}
