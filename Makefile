GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: test lint bench

test:
	go test $(TESTFLAGS) ./...

lint:
	go vet ./...
	go mod tidy -diff
	$(GOLANGCI_LINT) run

bench:
	go test -run '^$$' -bench . -benchtime 1x -count 3 -timeout 1h ./bench
