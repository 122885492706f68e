# Programs that a target needs are installed on first use; see docs/design/developing.md.
STACK := go -C test tool stack
NODE := go -C test tool node
ACCEPTANCE = go -C test test -count=1 -timeout=1h -v ./acceptance -registry "$(or $(REGISTRY),$(error set REGISTRY to where the cluster pulls images from))" -traefik-image "$(TRAEFIK_IMAGE)"
DIST ?= dist
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)

.PHONY: help run demo test test-unit test-cluster acceptance conformance lint soak fuzz bench bench-cluster baseline generate install image dist

run: ## Start a local stack, make a route, and stay up
	@$(STACK) run

demo: ## The same, and exit
	@$(STACK) demo

test: lint test-unit ## Lint, and run every test
	go -C test test -count=1 -timeout=40m -parallel=4 ./...

test-unit: ## Run the tests that need no other program
	go test -race ./...

test-cluster: ## Start a real node in private namespaces, and run the acceptance and conformance suites on it. It needs root
	@$(NODE) make acceptance
	go -C test test -count=1 -timeout=1h ./cmd/node -node

acceptance: ## Run the acceptance suite on the cluster in KUBECONFIG, with images in REGISTRY
	$(ACCEPTANCE) $(FLAGS)

conformance: ## Test GATEWAY=namespace/name[/listener] of the cluster in KUBECONFIG, with images in REGISTRY
	$(if $(GATEWAY)$(LIVEROUTE_NODE),,$(error set GATEWAY to namespace/name or namespace/name/listener))
	$(ACCEPTANCE) -run TestConformance -gateway "$(GATEWAY)" -gateway-service "$(GATEWAY_SERVICE)" $(FLAGS)

lint: ## Run the linters and type checkers
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./function/cmd/liveroute
	go -C test vet ./...
	lint=$$($(STACK) which golangci-lint) && "$$lint" run && cd test && "$$lint" run
	python=$$($(STACK) which python) && "$$python" -m ruff check --no-cache . && \
	  "$$python" -m mypy --strict --allow-subclassing-any --ignore-missing-imports config/jupyterhub

baseline: ## At a release, take today's flags, stored fields and kustomize folders as the released ones
	go test ./kube/record ./function/cmd/liveroute -run Released -baseline
	go -C test test ./shipped -run ReleasedKustomizeFolders -baseline

generate: ## Write the objects of config/base and config/components from the chart
	go -C test run ./cmd/generate

install: ## Build the program into BINDIR
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o "$(BINDIR)/liveroute" ./function/cmd/liveroute

image: ## Build an OCI image into dist/image; with IMAGE=registry/name:tag, push it there
	go -C test run ./cmd/release image -push "$(IMAGE)" -platforms "$(PLATFORMS)" -out "$(abspath $(DIST))"

dist: ## Build archives for Linux and macOS, with checksums, into DIST
	go -C test run ./cmd/release dist -version "$(VERSION)" -platforms "$(PLATFORMS)" -out "$(abspath $(DIST))"

soak: ## Make 10,000 operations under faults, on a Gateway and for each way to confirm on each Traefik line; then 1,000 waits
	go -C test test -count=1 -timeout=4h -parallel=4 -v ./e2e -run 'TestSoak' -soak.operations=10000 -soak.seed=$(or $(SEED),1)
	go -C test test -count=1 -timeout=1h -parallel=4 -v ./e2e -run 'AfterEachWait' -waits=250

fuzz: ## Fuzz each parser for FUZZTIME
	for target in $$(grep -r '^func Fuzz' events function kube | sed 's|/[^/]*:func |:|; s|(.*||'); do \
	  go test ./$${target%:*} -run '^$$' -fuzz "^$${target#*:}$$" -fuzztime $(or $(FUZZTIME),30s) || exit; done

bench: ## Measure speed, as ratios within one run
	go -C test run ./cmd/bench $(BENCH)

bench-cluster: ## On the real node, time a first add from zero beside an empty app. It needs root
	@$(NODE) make acceptance FLAGS='-run Nothing -bench . -benchtime $(or $(ROUNDS),41)x'

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
