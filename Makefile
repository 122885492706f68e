# Programs that a target needs are installed on first use; see docs/developing.md.
STACK := go -C test tool stack

.PHONY: run demo test lint bench

run: ## Start a local stack, make a route, and stay up
	@$(STACK) run

demo: ## The same, and exit
	@$(STACK) demo

test: lint ## Lint, and run every test
	go test -race ./...
	go -C test test -race -count=1 -timeout=40m -parallel=3 ./...

lint:
	go vet ./...
	go -C test vet ./...
	lint=$$($(STACK) which golangci-lint) && "$$lint" run && cd test && "$$lint" run

bench: ## Measure speed, as ratios within one run
	go -C test run ./cmd/bench $(BENCH)
