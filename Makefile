# Pinned editors, hosts and linters are installed here, outside the checkout.
export TOOLS ?= $(HOME)/.cache/tokenstamp-tools
export CHECKOUT := $(CURDIR)
export CGO_ENABLED ?= 0

BUILD := -trimpath -ldflags '-s -w'
# Narrow a run with SUITE=editors, or RUN=a pattern of test or benchmark names.
SUITE ?=
RUN ?= .

.PHONY: build install test lint e2e bench eval vsix dist

build:
	go build $(BUILD) -o bin/ ./cmd/tokenstamp

install:
	go install $(BUILD) ./cmd/tokenstamp

# The VS Code package, with this platform's binary inside.
vsix: build editors/vscode/node_modules
	npm run --silent --prefix editors/vscode package

# Archives for every platform, or for PLATFORMS='linux/amd64 darwin/arm64'.
dist:
	go run ./internal/dev/dist $(PLATFORMS)

test:
	go test ./...

# The linter's cache holds absolute paths. Shared with another checkout, it
# would report that one's files, without their nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.lint/cache
lint: .lint/node_modules editors/vscode/node_modules
	testdata/install-tools.sh golangci-lint
	$(TOOLS)/golangci-lint/bin/golangci-lint run ./...
	.lint/node_modules/.bin/eslint --config .lint/eslint.config.js .
	.lint/node_modules/.bin/tsc --project .lint
	npm run --silent --prefix editors/vscode typecheck

e2e: build vsix
	testdata/install-tools.sh nvim code-server playwright codex claude opencode opencode-v1 node pi pre-commit actionlint \
		ai-sdk anthropic-sdk openai-sdk gemini-sdk bedrock-sdk typescript
	go mod download # the tests build for Windows too, with no network
	go test -tags e2e -count 1 -p 1 -timeout 30m -exec $(CURDIR)/internal/dev/e2e/isolate.sh -run '$(RUN)' ./internal/dev/e2e/$(SUITE:%=%/)...

# SKILLS is a folder that holds skills/; CORPUS is a folder of transcripts.
bench: build
	testdata/install-tools.sh tiktoken ccusage
	SKILLS='$(abspath $(SKILLS))' CORPUS='$(abspath $(CORPUS))' go test -tags bench -run '^$$' -bench '$(RUN)' -timeout 30m ./internal/dev/bench

eval:
	go run ./internal/dev/eval -run '$(RUN)' '$(CORPUS)'

%/node_modules: %/package-lock.json
	npm ci --prefix $* --ignore-scripts
	touch $@
