package dbstats

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestCountsEachNodeOnce(t *testing.T) {
	if os.Getenv("FANLINE_TEST_SCYLLA") == "" {
		t.Skip("FANLINE_TEST_SCYLLA is not set")
	}
	hosts := strings.Split(os.Getenv("FANLINE_TEST_SCYLLA"), ",")
	if _, err := sum(t.Context(), hosts, "system", "no_such_view"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a missing view: %v, want unsupported", err)
	}
	before, err := PartitionReads(t.Context(), hosts, "system_traces")
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	c, err := dial(t.Context(), hosts[0])
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	for range 5 {
		if _, err := c.query("SELECT command FROM system_traces.sessions WHERE session_id = 00000000-0000-1000-8000-000000000000"); err != nil {
			t.Fatal(err)
		}
	}
	after, err := PartitionReads(t.Context(), append(hosts, hosts...), "system_traces")
	if n := after["sessions"] - before["sessions"]; err != nil || n < 5 || n >= 10 {
		t.Errorf("5 reads counted as %d: %v", n, err)
	}
}
