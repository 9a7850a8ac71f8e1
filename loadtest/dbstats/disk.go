package dbstats

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/fanline/fanline/internal/parallel"
)

// FlushedBytes has one node write some tables of a keyspace to disk, and returns their size there. It leaves them flushing every
// second, so it is for a keyspace that is about to be dropped. Its limits and errors are those of PartitionReads.
func FlushedBytes(ctx context.Context, host, keyspace string, tables []string) (int64, error) {
	c, err := dial(ctx, host)
	if err != nil {
		return 0, err
	}
	defer c.close()
	for _, table := range tables {
		if _, err := c.execute(fmt.Sprintf("ALTER TABLE %q.%q WITH memtable_flush_period_in_ms = 1000", keyspace, table)); err != nil {
			return 0, fmt.Errorf("flush %s: %w", table, err)
		}
	}
	for last, polls := int64(-1), 0; parallel.Sleep(ctx, 2*time.Second); polls++ {
		rows, err := c.query("SELECT keyspace_name, CAST(mebibytes AS text) FROM system_views.disk_usage")
		var bytes int64
		for _, row := range rows {
			// Each size is rounded up. A table under a mebibyte is more often nearly empty than half full.
			if n, _ := strconv.ParseInt(row[1], 10, 64); row[0] == keyspace && n == 1 {
				bytes += 1 << 17
			} else if row[0] == keyspace && n > 1 {
				bytes += n<<20 - 1<<19
			}
		}
		if err != nil || bytes == last || polls == 10 {
			return bytes, err
		}
		last = bytes
	}
	return 0, ctx.Err()
}
