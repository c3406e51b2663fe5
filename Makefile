GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
GOTESTSUM ?= go run gotest.tools/gotestsum@v1.13.0
MCP_SERVER = internal/cli/testdata/mcp-reference
SDK = sdk/typescript

.PHONY: test lint bench

# It ends with the tests that were skipped, and what each needs.
test: $(MCP_SERVER)/node_modules $(SDK)/node_modules
	if command -v npm >/dev/null; then npm --prefix $(SDK) test -- $(VITESTFLAGS); else echo 'Skipped: the tests of $(SDK) need Node.js 20 and npm.'; fi
	$(GOTESTSUM) -- $(TESTFLAGS) ./...

# Without npm, the tests that need these packages skip and say so.
%/node_modules: %/package-lock.json
	-npm ci --prefix $* --ignore-scripts --no-audit --no-fund

lint: $(SDK)/node_modules
	npm --prefix $(SDK) run lint
	go vet ./...
	go mod tidy -diff
	$(GOLANGCI_LINT) run

bench: $(SDK)/node_modules
	go test -run '^$$' -bench . -benchtime 1x -count 3 -timeout 2h ./bench
