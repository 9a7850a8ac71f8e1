.PHONY: build dist lint-deploy test lint generate check-generated

build:
	go build -o bin/fanline ./cmd/fanline

# One platform only: make dist PLATFORMS=linux/amd64
dist:
	@scripts/dist $(PLATFORMS)

# Narrow a run with, for example: make test ARGS='-run Import ./internal/...'
test:
	@scripts/test $(ARGS)

lint:
	golangci-lint run
	go vet ./...
	cd proto && buf lint
	npx --yes --package typescript@7.1.2 tsc --checkJs --strict --noEmit --target es2023 services/console/static/*.js
	shellcheck deploy/local scripts/* .ci/run

generate:
	cd proto && buf generate

check-generated:
	@scripts/check-generated
