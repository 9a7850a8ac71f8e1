.PHONY: build test lint generate check-generated

build:
	go build -o bin/fanline ./cmd/fanline

# Narrow a run with, for example: make test ARGS='-run Import ./internal/...'
test:
	@scripts/test $(ARGS)

lint:
	golangci-lint run
	go vet ./...
	cd proto && buf lint
	shellcheck deploy/local scripts/* .ci/run

generate:
	cd proto && buf generate

check-generated:
	@scripts/check-generated
