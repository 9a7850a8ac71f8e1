# Runs the tests on a real ScyllaDB, with upstream gocql and with ScyllaDB's fork of it.
name: ScyllaDB

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        driver: [upstream, fork]
    env:
      FANLINE_TEST_REDIS: redis://127.0.0.1:6379
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod

      - name: Start ScyllaDB and Redis
        run: |
          sudo sysctl fs.aio-max-nr=1048576
          docker run --detach --name scylla scylladb/scylla:2026.2 --smp 2 --memory 4G --overprovisioned 1 --developer-mode 1
          sudo apt-get update -qq
          sudo apt-get install -y -qq redis-server
          sudo systemctl start redis-server
          # The driver dials the address that the node announces, which is the container's own.
          host=$(docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' scylla)
          echo "FANLINE_TEST_SCYLLA=$host:9042" >>"$GITHUB_ENV"
          timeout 300 sh -c "until docker exec scylla cqlsh $host -e 'SELECT cluster_name FROM system.local'; do sleep 3; done"

      - name: Use ScyllaDB's fork of gocql
        if: matrix.driver == 'fork'
        run: echo "GOFLAGS=-modfile=$PWD/go.scylla.mod" >>"$GITHUB_ENV"

      - run: make test

      - name: Show ScyllaDB's log
        if: failure()
        run: docker logs --tail 500 scylla
