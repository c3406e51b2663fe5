package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func ended(pkg, name, action, message string) string {
	const line = `{"Package":%q,"Test":%q,"Action":%q,"Output":%q}` + "\n"
	return fmt.Sprintf(line, pkg, name, "output", "    a_test.go:7: "+message+"\n") + fmt.Sprintf(line, pkg, name, action, "")
}

var quickRun = ended("a", "TestQuick", "pass", "hello") +
	ended("a", "TestStores/1.0/postgres", "skip", LeftForCI+"PostgreSQL") +
	ended("a", "TestStores", "pass", "") +
	ended("b", "TestPooler", "skip", LeftForCI+"PostgreSQL") +
	ended("b", "TestChain", "skip", LeftForCI+"anvil") +
	ended("c", "TestVectors", "skip", "no data") +
	`{"Package":"d","Action":"skip"}` + "\n"

func TestWhatAQuickRunHasLeft(t *testing.T) {
	l := Must(parseLog([]byte(quickRun)))
	Equal(t, fmt.Sprint(l.packages()), "[a b]", "the packages")
	Equal(t, l.pattern(), `^TestChain$|^TestPooler$|^TestStores$/^1\.0$/^postgres$`, "the pattern")
	Has(t, l.note(), "3 that are slow or need more than Go: 2 PostgreSQL 1 anvil Skipped on this machine: 1 no data")
}

func TestEveryTestMustPassInSomeRun(t *testing.T) {
	rest := ended("a", "TestStores/1.0/postgres", "pass", "") + ended("b", "TestPooler", "pass", "")
	l := Must(parseLog([]byte(quickRun + rest + ended("b", "TestChain", "skip", "no anvil"))))
	Equal(t, fmt.Sprint(l.check([]test{{"a", "TestQuick"}, {"b", "TestQuick"}, {"b", "TestChain"}})), `every test must pass in CI:
b TestChain was skipped: no anvil
b TestQuick has passed in no run
c TestVectors was skipped: no data`, "the error")

	rest += ended("b", "TestChain", "pass", "") + ended("c", "TestVectors", "pass", "")
	OK(t, Must(parseLog([]byte(quickRun+rest))).check([]test{{"a", "TestQuick"}, {"b", "TestChain"}}))
}

func TestABuildTagHidesNoTest(t *testing.T) {
	const source = `//go:build never
package a
func TestMain(m *testing.M) {}
func TestA(t *testing.T) {}
func FuzzB(f *testing.F) {}
func Testify() {}
func (s suite) TestMethod() {}
func ExampleCompiled() {}
func ExampleRun() {
	// Output: 1
}
`
	checkout := fstest.MapFS{"a/a_test.go": {Data: []byte(source)}, "a/testdata/b_test.go": {Data: []byte(source)}}
	found := strings.ReplaceAll(fmt.Sprint(Must(declaredTests(checkout))), module, "")
	Equal(t, found, "[{/a TestA} {/a FuzzB} {/a ExampleRun}]", "the tests")
}
