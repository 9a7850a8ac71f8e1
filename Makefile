.PHONY: hot-shard bench faults mutants build dist lint-deploy test lint generate check-generated build-scylla test-scylla test-clients scylla-mod check-scylla-mod

build:
	go build -buildvcs=true -o bin/fanline ./cmd/fanline

# The same with ScyllaDB's fork of gocql, which routes by shard and by tablet.
build-scylla:
	go build -modfile=go.scylla.mod -buildvcs=true -o bin/fanline ./cmd/fanline

# One platform only: make dist PLATFORMS=linux/amd64
dist:
	@scripts/dist $(PLATFORMS)

# Narrow a run with, for example: make test ARGS='-run Import ./internal/...'
test:
	@scripts/test $(ARGS)

# Generates a TypeScript and a Python client, and runs the recipes of docs/openapi.md with them.
test-clients:
	@scripts/test-clients

# The CQL conformance suite, with the fork.
test-scylla:
	@scripts/test -modfile=go.scylla.mod $(ARGS) ./internal/store/cqlstore

# Plants each bug of services/server/mutants_test.go and expects its race's test to fail. ARGS names some; the default
# is all. One needs FANLINE_TEST_SCYLLA and FANLINE_TEST_REDIS.
mutants:
	FANLINE_TEST_MUTANTS='$(or $(ARGS),all)' go test -count=1 -timeout=30m -v -run '^TestMutants$$' ./services/server

# The long fault suite; docs/guarantees.md describes it. It starts its own Cassandra and Redis.
faults:
	FANLINE_TEST_FAULTS=full go test -count=1 -timeout=90m -v -run '^TestFaults' ./internal/testing/faults

# Narrow a run with, for example: make bench ARGS='--only push --scale 0.1'
bench:
	go run ./loadtest/bench $(ARGS)

# Another seed: make hot-shard ARGS='--seed 2'
hot-shard: build
	@scripts/hot-shard $(ARGS)

lint: check-scylla-mod
	golangci-lint run
	go build ./...
	cd proto && buf lint
	npx --yes --package typescript@7.1.2 tsc --checkJs --strict --noEmit --target es2023 services/console/static/*.js
	shellcheck deploy/local $$(find scripts -maxdepth 1 -type f) .ci/run

lint-deploy:
	@scripts/lint-deploy

generate:
	@scripts/generate

# Run it after any change to go.mod.
scylla-mod:
	@scripts/scylla-mod

check-scylla-mod:
	@scripts/scylla-mod --check

check-generated:
	@scripts/check-generated
