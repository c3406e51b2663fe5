GOLANGCI_LINT_MODULE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
GOLANGCI_LINT ?= go run $(GOLANGCI_LINT_MODULE)
GOTESTSUM ?= go run gotest.tools/gotestsum@v1.13.0
SDK = sdk/typescript
PYTHON_SDK = sdk/python
# The environments that .ci/install-python makes.
PYTHONS = $(CURDIR)/.ci/tools/python
CONSOLE = internal/server/console/page
PLUGIN = internal/ingest/hookconfig/plugin
# This package builds only for browsers.
WASM = ./internal/server/console/wasm
# The programs that tests run, and the log of the quick tests.
PROGRAMS = $(CURDIR)/bin/test
LOG = $(PROGRAMS)/quick.json

.PHONY: test test-python pythons programs dist page lint lint-python bench faults fuzz

# The quick tests need only Go. They end with a note of what is left for .ci/run.
# Four packages run at a time, because the tests often wait for the disk.
test: export CGO_ENABLED = 0
test: programs
	DEEDLOG_TEST_PROGRAMS="$(PROGRAMS)" $(GOTESTSUM) --format-hide-empty-pkg --hide-summary skipped --jsonfile "$(LOG)" -- -short -p 4 $(TESTFLAGS) ./...
	@go run ./internal/testkit/results note "$(LOG)"

pythons:
	.ci/install-python

# The two frameworks cannot share an environment. The rest runs on the oldest Python that the package supports.
test-python: export DEEDLOG_TEST_PROGRAMS = $(PROGRAMS)
test-python: export PYTHONDONTWRITEBYTECODE = 1
test-python: programs pythons
	cd $(PYTHON_SDK) && $(PYTHONS)/core/bin/python -m pytest -q tests/core
	cd $(PYTHON_SDK) && $(PYTHONS)/openai-agents/bin/python -m pytest -q tests/with_openai_agents
	cd $(PYTHON_SDK) && $(PYTHONS)/langgraph/bin/python -m pytest -q tests/with_langgraph

# Only deedlog-cloud has a use for cgo, which is PKCS #11.
programs:
	CGO_ENABLED=0 go build -buildvcs=false -o "$(PROGRAMS)/" ./cmd/deedlog ./cmd/deedlog-verify ./cmd/deedlog-rules ./conformance
	go build -buildvcs=false -o "$(PROGRAMS)/" ./cmd/deedlog-cloud

# VERSION and TARGETS are optional, as in `make dist VERSION=1.2.0 TARGETS=linux/amd64`.
dist:
	rm -rf dist
	CGO_ENABLED=0 go -C release run . -version "$(VERSION)" -targets "$(TARGETS)"

%/node_modules: %/package-lock.json
	npm ci --prefix $* --ignore-scripts --no-audit --no-fund

page: $(SDK)/node_modules
	npm --prefix $(SDK) run build
	@echo 'The page is $(SDK)/dist/deedlog-verify.html'

# Each checkout has its own cache. A shared one gives findings with another checkout's paths,
# and misses their nolint comments once that checkout is gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: $(SDK)/node_modules lint-python
	npm --prefix $(SDK) run lint
	$(SDK)/node_modules/.bin/tsc --project $(CONSOLE)
	$(SDK)/node_modules/.bin/eslint --config $(SDK)/eslint.config.js $(CONSOLE)/console.js
	$(SDK)/node_modules/.bin/tsc --project $(PLUGIN)
	$(SDK)/node_modules/.bin/eslint --config $(SDK)/eslint.config.js $(PLUGIN)/deedlog.js
	for module in . bench; do (cd $$module && go vet ./... && go mod tidy -diff && $(GOLANGCI_LINT) run) || exit; done
	cd release && go mod tidy -diff && go run -exec "env CGO_ENABLED=0" $(GOLANGCI_LINT_MODULE) run
	go run -exec "env GOOS=js GOARCH=wasm" $(GOLANGCI_LINT_MODULE) run $(WASM)
	GOOS=js GOARCH=wasm go vet $(WASM)

# mypy checks each adapter against the environment that has its framework.
lint-python: MYPY = $(PYTHONS)/langgraph/bin/mypy --cache-dir $(CURDIR)/bin/mypy-cache
lint-python: pythons
	cd $(PYTHON_SDK) && $(PYTHONS)/langgraph/bin/ruff check && $(PYTHONS)/langgraph/bin/ruff format --check
	cd $(PYTHON_SDK) && $(MYPY)/langgraph src examples/refund.py --exclude openai_agents
	cd $(PYTHON_SDK) && $(MYPY)/openai-agents --python-executable $(PYTHONS)/openai-agents/bin/python src --exclude langgraph

bench: $(SDK)/node_modules bench/node_modules
	go -C bench test -v -timeout 0 -full -run Suite

faults:
	go test ./internal/systest/faults -v -timeout 2h -long $(if $(SEED),-seed $(SEED))

fuzz: $(SDK)/node_modules
	.ci/fuzz $(FUZZTIME)
