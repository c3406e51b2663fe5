package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"testing"

	"golang.org/x/tools/go/packages"

	. "github.com/deedlog/deedlog/internal/testkit"
)

var flagOrCommand = regexp.MustCompile("[ (]--[a-z]|`deedlog ")

// Warnings and findings are sentences for people, and may name them.
func TestNoErrorOfTheLibraryNamesAFlagOrACommand(t *testing.T) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps
	public := Must(packages.Load(&packages.Config{Context: t.Context(), Mode: mode}, module, module+"/client", module+"/verify"))
	files := token.NewFileSet()
	errors := 0
	packages.Visit(public, nil, func(pkg *packages.Package) {
		if _, isOwn := folderOf(pkg.PkgPath); !isOwn {
			return
		}
		for _, name := range pkg.GoFiles {
			for node := range ast.Preorder(Must(parser.ParseFile(files, name, nil, 0))) {
				if !makesError(node) {
					continue
				}
				errors++
				for part := range ast.Preorder(node) {
					if text, ok := part.(*ast.BasicLit); ok && flagOrCommand.MatchString(text.Value) {
						t.Errorf("%s: give this error a remedy instead: %s", files.Position(text.Pos()), text.Value)
					}
				}
			}
		}
	})
	Equal(t, errors > 300, true, "over 300 errors were looked at")
}

func makesError(node ast.Node) bool {
	call, isCall := node.(*ast.CallExpr)
	if !isCall {
		return false
	}
	callee, isSelector := call.Fun.(*ast.SelectorExpr)
	return isSelector && (callee.Sel.Name == "Errorf" || callee.Sel.Name == "New")
}
