GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
GOTESTSUM ?= go run gotest.tools/gotestsum@v1.13.0
MCP_SERVER = internal/cli/testdata/mcp-reference

.PHONY: test lint bench

# It ends with the tests that were skipped, and what each needs.
test: $(MCP_SERVER)/node_modules
	$(GOTESTSUM) -- $(TESTFLAGS) ./...

# Without npm, the tests that need the reference MCP server skip and say so.
$(MCP_SERVER)/node_modules: $(MCP_SERVER)/package-lock.json
	-npm ci --prefix $(MCP_SERVER) --ignore-scripts --no-audit --no-fund

lint:
	go vet ./...
	go mod tidy -diff
	$(GOLANGCI_LINT) run

bench:
	go test -run '^$$' -bench . -benchtime 1x -count 3 -timeout 2h ./bench
