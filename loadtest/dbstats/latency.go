package dbstats

import (
	"context"
	"fmt"
	"strconv"
)

// Strain is one node's own view of how hard a keyspace is to serve. Its histograms favour the last minute or so, and
// their buckets are about a fifth apart.
type Strain struct {
	// TombstonesP99 is for one read of a timeline.
	TombstonesP99 float64 `json:"tombstonesPerReadP99"`
	// TimelineReadP99 is the time that such a read runs for, in milliseconds.
	TimelineReadP99 float64 `json:"timelineReadP99Ms"`
	// FollowersReadP99 and TimelineWriteP99 are the coordinator's times for what an ordinary post asks of it.
	FollowersReadP99 float64 `json:"followersReadP99Ms"`
	TimelineWriteP99 float64 `json:"timelineWriteP99Ms"`
}

// ReadStrain asks one node. Its limits and errors are those of PartitionReads.
func ReadStrain(ctx context.Context, host, keyspace string) (s Strain, err error) {
	c, err := dial(ctx, host)
	if err != nil {
		return s, err
	}
	defer c.close()
	var plainRead float64
	for _, counter := range []struct {
		view, column, table string
		into                *float64
	}{
		{"local_read_latency", "p50th_ms", "lists", &plainRead},
		{"tombstones_per_read", "p99th", "timelines", &s.TombstonesP99},
		{"local_read_latency", "p99th_ms", "timelines", &s.TimelineReadP99},
		{"coordinator_read_latency", "p99th_ms", "lists", &s.FollowersReadP99},
		{"coordinator_write_latency", "p99th_ms", "timelines", &s.TimelineWriteP99},
	} {
		rows, err := c.query("SELECT keyspace_name, table_name, CAST(" + counter.column + " AS text) FROM system_views." + counter.view)
		for _, row := range rows {
			if row[0] == keyspace && row[1] == counter.table {
				*counter.into, err = strconv.ParseFloat(row[2], 64)
			}
		}
		if err != nil {
			return s, fmt.Errorf("read %s: %w", counter.view, err)
		}
	}
	// Since 4.1 Cassandra times in microseconds, and 5.0.9's views still convert from nanoseconds. No read takes under 1 µs.
	if plainRead < 0.001 {
		s.TimelineReadP99, s.FollowersReadP99, s.TimelineWriteP99 = 1000*s.TimelineReadP99, 1000*s.FollowersReadP99, 1000*s.TimelineWriteP99
	}
	return s, nil
}
