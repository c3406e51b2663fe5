package main

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

const module = "github.com/deedlog/deedlog"

var testName = regexp.MustCompile(`^(Test|Fuzz)([^a-z]|$)`)

// declaredTests reads the source, so that it also finds a test which a build tag hides from `go test`.
func declaredTests(checkout fs.FS) (tests []test, err error) {
	err = fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || entry.Name() == "node_modules" || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
		if err != nil {
			return err
		}
		for _, function := range testsIn(file) {
			tests = append(tests, test{path.Join(module, path.Dir(name)), function})
		}
		return nil
	})
	return tests, err
}

func testsIn(file *ast.File) (names []string) {
	for _, declaration := range file.Decls {
		function, isFunction := declaration.(*ast.FuncDecl)
		if !isFunction || function.Recv != nil {
			continue
		}
		name := function.Name.Name
		if name != "TestMain" && testName.MatchString(name) {
			names = append(names, name)
		}
	}
	for _, example := range doc.Examples(file) {
		if example.Output != "" || example.EmptyOutput {
			names = append(names, "Example"+example.Name)
		}
	}
	return names
}
