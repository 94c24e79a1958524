name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make test
        env:
          CGO_ENABLED: 1 # for the race detector
          GOFLAGS: -race

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: lts/*
      # The pinned linters are installed with micromamba.
      - uses: mamba-org/setup-micromamba@v2
      - run: make lint

  # What wine cannot show, such as junctions, and all of macOS.
  platform:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: go build -o bin/ ./cmd/tokenstamp
      - run: go test -v -tags e2e ./internal/dev/e2e/platform

  skills:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make build
      - name: Check the example skills
        run: bin/tokenstamp check --strict --root docs/example --format github
      - name: Check the example corpus against them
        run: bin/tokenstamp replay --dry-run --root docs/example
