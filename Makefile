# build, demo and test need only Go and make.

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
GOBUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.stamp=$(VERSION)'
GUESTS := ./pluginapi ./plugins/... ./tools-wasm/...

# No test may reach AWS's instance metadata.
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build
build: plugins
	@$(GOBUILD) -o bin/agenthost ./cmd/agenthost

# Writes bin/plugins/NAME.wasm, and packs each for the binary to embed.
.PHONY: plugins
plugins:
	@go run ./host/internal/builtin/generate

# One task without the offloader and with it. The model is scripted.
.PHONY: demo
demo: build
	@go run ./examples/demo

.PHONY: test
test: plugins
	go test $(TESTFLAGS) ./...

# Installs what these tests need into .tools first.
.PHONY: test-integration
test-integration: build
	@set -e; for script in scripts/install/*.sh; do bash $$script; done
	go test $(TESTFLAGS) -tags integration -run '^TestIntegration' $$(grep -rl --include='*_test.go' '^func TestIntegration' . | xargs -n1 dirname | sort -u)

.PHONY: lint
lint:
	go vet -tags integration,live ./...
	GOOS=wasip1 GOARCH=wasm go vet $(GUESTS)
	golangci-lint run ./...
	GOOS=wasip1 GOARCH=wasm golangci-lint run --tests=false $(GUESTS)

.PHONY: clean
clean:
	rm -rf bin dist host/internal/builtin/modules/*.gz
