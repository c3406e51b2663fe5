package layout

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// layers lists the folders from the top down. A package imports only from its own layer and from
// those below. It is in the layer of the nearest folder above it that is listed.
var layers = [][]string{
	{"conformance", "internal/systest", "internal/testkit"},
	{"cmd"},
	{"internal/cli"},
	{"."},
	{"internal/server"},
	{"internal/ingest"},
	{"internal/audit"},
	{"internal/ledger/upkeep"},
	{"internal/ledger/recovery", "internal/ledger/retention"},
	{"internal/ledger/erase", "internal/ledger/export", "internal/ledger/workspace"},
	{"internal/ledger/anchoring", "internal/ledger/index", "internal/ledger/rekey"},
	{"internal/ledger"},
	{"internal/ledger/keyring", "internal/ledger/store", "internal/ledger/workspace/rootdir"},
	{"client"},
	{"internal/account"},
	{"internal/source"},
	{"internal/verifier/explain"},
	{"verify"},
	{"internal/anchor", "internal/api", "internal/archive", "internal/cloud", "internal/vault", "contracts"},
	{"record"},
	{"internal/verifier"},
	{"internal/format"},
	{"internal/merkle", "internal/sys"},
}

func folderOf(path string) (folder string, isOwn bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func layerOf(t *testing.T, folder string) int {
	for above := folder; above != ""; above = above[:max(strings.LastIndex(above, "/"), 0)] {
		isListed := func(layer []string) bool { return slices.Contains(layer, above) }
		if i := slices.IndexFunc(layers, isListed); i >= 0 {
			return i
		}
	}
	t.Fatalf("%s is in no layer", folder)
	return 0
}

func load(t *testing.T, pattern string) []*packages.Package {
	DependOn(".")
	mode := packages.NeedName | packages.NeedImports | packages.NeedDeps
	return Must(packages.Load(&packages.Config{Context: t.Context(), Mode: mode}, pattern))
}

func TestImportsPointDown(t *testing.T) {
	all := load(t, module+"/...")
	Equal(t, len(all) > 50, true, "there are over 50 packages")
	for _, pkg := range all {
		from, _ := folderOf(pkg.PkgPath)
		for path := range pkg.Imports {
			to, isOwn := folderOf(path)
			if isOwn && layerOf(t, to) < layerOf(t, from) {
				t.Errorf("%s imports %s, which is above it", from, to)
			}
		}
	}
}

func TestTheClientLinksNoDatabase(t *testing.T) {
	linked := 0
	packages.Visit(load(t, module+"/client"), nil, func(pkg *packages.Package) {
		linked++
		for _, banned := range []string{"database/sql", "sqlite", "pgx", module + "/internal/ledger"} {
			if strings.Contains(pkg.PkgPath, banned) {
				t.Errorf("the client links %s", pkg.PkgPath)
			}
		}
	})
	Equal(t, linked > 100, true, "over 100 packages were looked at")
}

func TestTheOfflinePageLinksNoLedger(t *testing.T) {
	linked := 0
	packages.Visit(load(t, module+"/internal/server/console/given"), nil, func(pkg *packages.Package) {
		linked++
		if strings.HasPrefix(pkg.PkgPath, module+"/internal/ledger") {
			t.Errorf("the console of evidence links %s, which does not compile for browsers", pkg.PkgPath)
		}
	})
	Equal(t, linked > 100, true, "over 100 packages were looked at")
}

// Each hook pays for what the program's packages do as it starts, which GODEBUG=inittrace=1 shows.
func TestTheProgramLinksNothingThatIsSlowToStart(t *testing.T) {
	slow := map[string]string{
		"github.com/prometheus/":             "compiles patterns and registers collectors",
		"github.com/klauspost/cpuid":         "runs many CPUID instructions, each of which leaves a virtual machine",
		"google.golang.org/protobuf/runtime": "builds the descriptors of generated messages",
		"google.golang.org/grpc":             "registers its codecs, resolvers and messages",
		"github.com/aws/":                    "belongs in deedlog-cloud",
		"github.com/Azure/":                  "belongs in deedlog-cloud",
		"cloud.google.com/":                  "belongs in deedlog-cloud",
	}
	linked := 0
	packages.Visit(load(t, module+"/cmd/deedlog"), nil, func(pkg *packages.Package) {
		linked++
		for prefix, why := range slow {
			if strings.HasPrefix(pkg.PkgPath, prefix) {
				t.Errorf("deedlog links %s, which %s", pkg.PkgPath, why)
			}
		}
	})
	Equal(t, linked > 300, true, "over 300 packages were looked at")
}
