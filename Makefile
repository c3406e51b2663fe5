GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
GOTESTSUM ?= go run gotest.tools/gotestsum@v1.13.0
MCP_SERVER = internal/cli/testdata/mcp-reference
SDK = sdk/typescript

.PHONY: test lint bench faults fuzz

# It ends with the tests that were skipped, and what each needs.
test: $(MCP_SERVER)/node_modules $(SDK)/node_modules bench/node_modules
	if command -v npm >/dev/null; then npm --prefix $(SDK) test -- $(VITESTFLAGS); else echo 'Skipped: the tests of $(SDK) need Node.js 20 and npm.'; fi
	$(GOTESTSUM) $(if $(REPORTS),--jsonfile $(REPORTS)/test.json) -- -timeout 30m $(TESTFLAGS) ./...
	cd bench && $(GOTESTSUM) $(if $(REPORTS),--jsonfile $(REPORTS)/bench.json) -- -count=1 ./...

# Without npm, the tests that need these packages skip and say so.
%/node_modules: %/package-lock.json
	-npm ci --prefix $* --ignore-scripts --no-audit --no-fund

lint: $(SDK)/node_modules
	npm --prefix $(SDK) run lint
	for module in . bench; do (cd $$module && go vet ./... && go mod tidy -diff && $(GOLANGCI_LINT) run) || exit; done

bench: $(SDK)/node_modules bench/node_modules
	go -C bench test -v -timeout 0 -full -run Suite

faults:
	go test ./internal/systest/faults -v -timeout 2h -long $(if $(SEED),-seed $(SEED))

fuzz: $(SDK)/node_modules
	.ci/fuzz $(FUZZTIME)
