# build, demo and test need only Go and make.

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
GOBUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/agenthost/agenthost/internal/base/buildinfo.stamp=$(VERSION)'
# The same flags, or the packages that both need would be compiled twice.
GORUN := CGO_ENABLED=0 go run -trimpath
# A test binary does not know these versions, and would compile every module again for itself.
version-of = $(shell go list -m -f '{{.Version}}' github.com/$(1))
GOTEST = go test -ldflags '-X github.com/tetratelabs/wazero/internal/version.version=$(call version-of,tetratelabs/wazero) \
	-X github.com/agenthost/agenthost/internal/plugin/sandbox.libraries=$(call version-of,extism/go-sdk)$(call version-of,tetratelabs/wazero)'
# The packages that have files which only a guest compiles.
GUEST_ONLY = $(sort $(dir $(shell find ./pluginapi ./plugins ./tools-wasm ./internal/base -name '*_wasip1.go' -o -name '*_wasm.go')))
FANTASY := test/bench/peers/fantasy
QUESTIONS := test/live/questions

export PATH := $(CURDIR)/.tools/golangci-lint/bin:$(PATH)
# Its cached findings name files by absolute path, so checkouts that shared a cache would
# look for each other's nolint comments.
export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/golangci-lint$(CURDIR)
# No test may reach AWS's instance metadata.
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build
build: plugins
	@$(GOBUILD) -o bin/agenthost ./cmd/agenthost

# Writes bin/plugins/NAME.wasm, and packs each for the binary to embed.
.PHONY: plugins
plugins:
	@$(GORUN) ./internal/plugin/builtin/generate

# One task without the offloader and with it. The model is scripted.
.PHONY: demo
demo: build
	@$(GORUN) ./examples/demo

# An unchanged Strands tool file in the sandbox. It needs python3, to fetch the interpreter.
.PHONY: demo-python
demo-python: build
	@sh scripts/install/interpreters.sh
	@AGENTHOST_PYTHON_WASM=.tools/interpreters/python.wasm bin/agenthost run -c examples/analyst/agent.toml \
		--model script:examples/analyst/replies.toml --attach examples/analyst/sales.csv "What will we sell in July?"

# The web page, with a scripted model and real plugins.
.PHONY: demo-web
demo-web: build
	@bin/agenthost serve -c examples/web/agent.toml --open $(SERVEFLAGS)

# Writes a static binary for each platform, and their checksums, to dist/.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
.PHONY: dist
dist: plugins
	@rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		binary=dist/agenthost-$$GOOS-$$GOARCH$$(go env GOEXE); \
		$(GOBUILD) -o $$binary ./cmd/agenthost; \
		echo $$binary; \
	done
	@cd dist && $$(command -v sha256sum || echo shasum -a 256) agenthost-* > SHA256SUMS

PACKAGES ?= ./...
.PHONY: test
test: plugins
	@$(GOTEST) $(TESTFLAGS) $(PACKAGES)

# Installs real servers, peers and other languages' tools into .tools.
.PHONY: install-test-tools
install-test-tools:
	@set -e; for script in scripts/install/*.sh; do bash $$script; done

# Several packages at once, as much of their time is spent waiting for servers.
.PHONY: test-integration
test-integration: build install-test-tools
	@$(GOTEST) $(TESTFLAGS) -p 4 -tags integration -run '^TestIntegration' $$(grep -rl --include='*_test.go' '^func TestIntegration' . | xargs -n1 dirname | sort -u)

# docs/internals/components.md says what these two need.
.PHONY: test-components bench-components component-guests
test-components: component-guests
	go test -tags components -run '^TestComponents' ./internal/plugin/sandbox ./internal/plugin/sandbox/component

bench-components: component-guests
	go test -tags components -run '^$$' -bench '^BenchmarkComponents$$' ./internal/plugin/sandbox

component-guests:
	@sh scripts/install/components.sh js

# These three build llama.cpp and fetch a small model into .tools first.
.PHONY: test-live live-questions demo-local live-model
test-live: build live-model
	go test -v -count 1 -timeout 30m -tags live -run '^TestLive' ./test/live

live-questions: build live-model
	@# Wrong answers are its findings, so status 1 is no failure here.
	@bash scripts/live/with-model.sh bin/agenthost eval $(QUESTIONS)/cases.toml --parallel 1 \
		-c $(QUESTIONS)/offloaded.toml --against $(QUESTIONS)/inline.toml $(EVALFLAGS) || test $$? = 1

demo-local: build live-model
	@echo 'A small local model answers, so expect mistakes. Try: Generate 200 users. How many work in Sales?'
	@bash scripts/live/with-model.sh bin/agenthost chat --config examples/local/agent.toml $(if $(SESSION),--session $(SESSION))
	@echo 'The server stops with the chat, so resume with: make demo-local SESSION=ID'

live-model:
	@sh scripts/live/install.sh

# 1,000 sessions at once against the server, TURNS turns each. Linux only, as is soak.
TURNS ?= 5
.PHONY: bench-serve
bench-serve: plugins
	go test ./internal/front/server -run '^$$' -bench '^BenchmarkServe$$' -benchtime $(TURNS)x -timeout 0
	go test ./internal/front/server -run '^$$' -bench '^BenchmarkHeldSessions$$' -benchtime 1x -timeout 0

# Fails if a load that wants over 3 GB takes the server past 1.3 GB, under --max-memory 1GiB.
.PHONY: bench-memory
bench-memory: plugins
	go test ./internal/front/server -run '^$$' -bench '^BenchmarkMemory$$' -benchtime 1x -timeout 0

# Fails if the server's goroutines, open files or memory grow under swaps and faults.
DURATION ?= 10m
.PHONY: soak
soak: plugins
	@sh scripts/install/interpreters.sh
	go test ./internal/front/server -run '^$$' -bench '^BenchmarkSoak$$' -benchtime $(DURATION) -timeout 0

# agenthost beside Strands and Fantasy. docs/internals/performance.md has the method.
.PHONY: bench
bench: build
	@bash scripts/install/python.sh
	@CGO_ENABLED=0 go -C $(FANTASY) build -trimpath -ldflags '-s -w' -o $(CURDIR)/bin/bench/fantasy .
	@$(GORUN) ./test/bench

.PHONY: lint
lint: install-test-tools
	@set -e; for script in scripts/lint/*.sh; do echo $$script; bash $$script; done
	go vet -tags integration,live,components ./...
	GOOS=wasip1 GOARCH=wasm go vet $(GUEST_ONLY)
	@$(GORUN) ./test/platforms
	golangci-lint run ./...
	@# unused does not know that the host calls a guest's exports.
	GOOS=wasip1 GOARCH=wasm golangci-lint run --tests=false --disable unused $(GUEST_ONLY)
	@# The slower linters would first compile all of Fantasy, which takes minutes.
	cd $(FANTASY) && golangci-lint run --fast-only

.PHONY: clean
clean:
	rm -rf bin dist internal/plugin/builtin/modules/*
